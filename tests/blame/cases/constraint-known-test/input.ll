declare void @use(i1)
define void @f(i32 %x, i32 %y) {
entry:
  %c = icmp ult i32 %x, %y
  br i1 %c, label %t, label %e
t:
  %d = icmp ule i32 %x, %y
  call void @use(i1 %d)
  ret void
e:
  ret void
}
