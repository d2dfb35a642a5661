declare i1 @poll()
declare void @use(i32)
define void @f(i32 %a) {
entry:
  br label %loop
loop:
  %c = call i1 @poll()
  br i1 %c, label %then, label %end
then:
  %x = add i32 %a, 3
  br label %end
end:
  %r = phi i32 [ %x, %then ], [ 0, %loop ]
  call void @use(i32 %r)
  br label %loop
}
