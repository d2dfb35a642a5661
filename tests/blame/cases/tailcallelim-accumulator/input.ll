declare i32 @helper()
define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %more [ i32 0, label %zero ]
zero:
  %h = call i32 @helper()
  ret i32 %h
more:
  %less = add i32 %x, -1
  %r = call i32 @f(i32 %less)
  %acc = add i32 %r, %x
  ret i32 %acc
}
