declare void @use(i32, i32)
define void @f(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = add i32 %y, %x
  call void @use(i32 %a, i32 %b)
  ret void
}
