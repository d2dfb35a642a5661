; RUN: dlcc opt --passes=licm %s | filecheck %s
; Arithmetic leaves both loops. A load leaves if no store can reach it and it cannot fault.

@scale = global i32 3
@total = global i32 0

define void @f(i32 %a, i32 %b, i1 %c) {
entry:
  br i1 %c, label %outer, label %exit
outer:
  br label %inner
inner:
  br i1 %c, label %body, label %latch
body:
  %product = mul i32 %a, %b
  %factor = load i32, ptr @scale
  %old = load i32, ptr @total
  %step = add i32 %product, %factor
  %new = add i32 %old, %step
  store i32 %new, ptr @total
  br label %inner
latch:
  br i1 %c, label %outer, label %exit
exit:
  ret void
}

; GENERATED
; CHECK: @scale = global i32 3
; CHECK-NEXT: @total = global i32 0
; CHECK: define void @f(i32 %a, i32 %b, i1 %c) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br i1 %c, label %outer.preheader, label %exit
; CHECK: outer.preheader:
; CHECK-NEXT:   %product = mul i32 %a, %b
; CHECK-NEXT:   %factor = load i32, ptr @scale, align 4
; CHECK-NEXT:   %step = add i32 %product, %factor
; CHECK-NEXT:   br label %outer
; CHECK: outer:
; CHECK-NEXT:   br label %inner
; CHECK: inner:
; CHECK-NEXT:   br i1 %c, label %body, label %latch
; CHECK: body:
; CHECK-NEXT:   %old = load i32, ptr @total, align 4
; CHECK-NEXT:   %new = add i32 %old, %step
; CHECK-NEXT:   store i32 %new, ptr @total, align 4
; CHECK-NEXT:   br label %inner
; CHECK: latch:
; CHECK-NEXT:   br i1 %c, label %outer, label %exit
; CHECK: exit:
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
