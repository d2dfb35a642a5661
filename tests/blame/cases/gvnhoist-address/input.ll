define void @f(i1 %c, ptr %b) {
entry:
  br i1 %c, label %then, label %else
then:
  %p = getelementptr inbounds i32, ptr %b, i64 1
  store i32 1, ptr %p
  br label %end
else:
  %q = getelementptr inbounds i32, ptr %b, i64 1
  store i32 1, ptr %q
  br label %end
end:
  ret void
}
