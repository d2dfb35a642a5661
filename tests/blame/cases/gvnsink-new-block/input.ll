declare void @a()
declare void @b()
define void @f(i1 %c, i1 %d, ptr %p, i32 %v) {
entry:
  br i1 %d, label %test, label %end
test:
  br i1 %c, label %then, label %else
then:
  call void @a()
  %x = mul i32 %v, %v
  %x2 = xor i32 %x, 5
  %x3 = add i32 %x2, 7
  store i32 %x3, ptr %p
  br label %end
else:
  %y = mul i32 %v, %v
  %y2 = xor i32 %y, 5
  %y3 = add i32 %y2, 7
  store i32 %y3, ptr %p
  br label %end
end:
  ret void
}
