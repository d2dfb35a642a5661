; RUN: dlcc opt --passes=cse %s | filecheck %s
; Dominating values, stored values and decided comparisons are reused.

declare void @use(...)

define void @f(i32 %a, i32 %b, ptr %p) {
entry:
  %sum = add nsw i32 %a, %b
  store i32 %sum, ptr %p
  %next = getelementptr i32, ptr %p, i64 1
  store i32 0, ptr %next
  %less = icmp slt i32 %a, %b
  br i1 %less, label %then, label %exit
then:
  %again = add i32 %b, %a
  %loaded = load i32, ptr %p
  %still = icmp slt i32 %a, %b
  call void (...) @use(i32 %again, i32 %loaded, i1 %still)
  br label %exit
exit:
  ret void
}

; GENERATED
; CHECK: declare void @use(...)
; CHECK: define void @f(i32 %a, i32 %b, ptr %p) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   %sum = add i32 %a, %b
; CHECK-NEXT:   store i32 %sum, ptr %p, align 4
; CHECK-NEXT:   %next = getelementptr i32, ptr %p, i64 1
; CHECK-NEXT:   store i32 0, ptr %next, align 4
; CHECK-NEXT:   %less = icmp slt i32 %a, %b
; CHECK-NEXT:   br i1 %less, label %then, label %exit
; CHECK: then:
; CHECK-NEXT:   call void (...) @use(i32 %sum, i32 %sum, i1 true)
; CHECK-NEXT:   br label %exit
; CHECK: exit:
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
