; RUN: dlcc opt --passes=loop-rotate %s | filecheck %s
; The test moves to the bottom. A value of the header that is used later gets phis,
; and two values that swap on each trip stay apart.

define i32 @swap(i32 %n, i1 %stop) {
entry:
  br label %header
header:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %a = phi i32 [ 1, %entry ], [ %b, %latch ]
  %b = phi i32 [ 2, %entry ], [ %a, %latch ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %exit
body:
  br i1 %stop, label %exit, label %latch
latch:
  %next = add i32 %i, 1
  br label %header
exit:
  ret i32 %a
}

; GENERATED
; CHECK: define i32 @swap(i32 %n, i1 %stop) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   %more = icmp slt i32 0, %n
; CHECK-NEXT:   br i1 %more, label %body, label %exit.split
; CHECK: exit.split:
; CHECK-NEXT:   %a = phi i32 [ %b, %latch ], [ 1, %entry ], !dbg compiler_generated(loop-rotate)
; CHECK-NEXT:   br label %exit
; CHECK: body:
; CHECK-NEXT:   %b = phi i32 [ %a.1, %latch ], [ 2, %entry ], !dbg compiler_generated(loop-rotate)
; CHECK-NEXT:   %a.1 = phi i32 [ %b, %latch ], [ 1, %entry ], !dbg compiler_generated(loop-rotate)
; CHECK-NEXT:   %i = phi i32 [ %next, %latch ], [ 0, %entry ], !dbg compiler_generated(loop-rotate)
; CHECK-NEXT:   br i1 %stop, label %exit, label %latch
; CHECK: latch:
; CHECK-NEXT:   %next = add i32 %i, 1
; CHECK-NEXT:   %more.1 = icmp slt i32 %next, %n
; CHECK-NEXT:   br i1 %more.1, label %body, label %exit.split
; CHECK: exit:
; CHECK-NEXT:   %a.2 = phi i32 [ %a.1, %body ], [ %a, %exit.split ], !dbg compiler_generated(loop-rotate)
; CHECK-NEXT:   ret i32 %a.2
; CHECK-NEXT: }
