; RUN: dlcc opt --passes=cse %s
; UNCHANGED
; A sibling's value is not available. A load is repeated after anything that may write.

declare void @g()

define void @f(i1 %c, i32 %a, ptr %p, ptr %q) {
entry:
  %first = load i32, ptr %p
  store i8 0, ptr %q
  %after_store = load i32, ptr %p
  call void @g()
  %after_call = load i32, ptr %p
  fence acquire
  %after_fence = load i32, ptr %p
  %volatile = load volatile i32, ptr %p
  %before_branch = load i32, ptr %p
  br i1 %c, label %then, label %join
then:
  %x = mul i32 %a, %a
  store i32 %x, ptr %p
  br label %join
join:
  %y = mul i32 %a, %a
  %after_join = load i32, ptr %p
  br label %loop
loop:
  %each_trip = load i32, ptr %p
  store i32 %y, ptr %p
  br label %loop
}
