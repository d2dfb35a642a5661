; RUN: dlcc opt --passes=licm %s
; UNCHANGED
; What may trap, is volatile, or may be changed by the loop stays.

@flag = global i32 0
declare void @g(i32)

define void @may_trap(i32 %a, i32 %b, ptr %p, i1 %c) {
entry:
  br label %header
header:
  br i1 %c, label %body, label %exit
body:
  %quotient = sdiv i32 %a, %b
  %negated = sdiv i32 %a, -1
  %value = load i32, ptr %p
  br label %header
exit:
  ret void
}

define void @may_change(i1 %c) {
entry:
  br label %loop
loop:
  %value = load i32, ptr @flag
  %polled = load volatile i32, ptr @flag
  call void @g(i32 %value)
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
