; RUN: dlcc opt --passes=dce %s | filecheck %s
; Unused values go, also a cycle of them and a call to a pure function.

declare i32 @pure(i32) nounwind willreturn memory(read)

define void @f(i1 %c, ptr %p) {
entry:
  %loaded = load i32, ptr %p
  %result = call i32 @pure(i32 %loaded)
  br label %loop
loop:
  %count = phi i32 [ %result, %entry ], [ %next, %loop ]
  %next = add i32 %count, 1
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; GENERATED
; CHECK: declare i32 @pure(i32) #0
; CHECK: define void @f(i1 %c, ptr %p) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br label %loop
; CHECK: loop:
; CHECK-NEXT:   br i1 %c, label %loop, label %exit
; CHECK: exit:
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
; CHECK: attributes #0 = { nounwind willreturn memory(read) }
