; RUN: dlcc opt --passes=simplify %s | filecheck %s
; Constants fold, also through constant memory, and algebra removes what does nothing.

@table = constant { i8, [2 x i32] } { i8 1, [2 x i32] [i32 10, i32 20] }

define i32 @constants() {
  %p = getelementptr { i8, [2 x i32] }, ptr @table, i32 0, i32 1, i32 1
  %a = load i32, ptr %p
  %b = sdiv i32 %a, -3
  %c = sitofp i32 %b to double
  %d = fmul double %c, 2.5
  %e = fptosi double %d to i32
  ret i32 %e
}

define i1 @truth(i32 %a) {
  %less = icmp slt i32 5, %a
  %wide = zext i1 %less to i32
  %zero = icmp eq i32 %wide, 0
  ret i1 %zero
}

define i32 @algebra(i32 %a) {
  %b = add i32 1, %a
  %c = sub i32 %b, 3
  %d = mul i32 %c, 8
  %e = or i32 %d, 0
  ret i32 %e
}

define double @negative_zero() {
  %z = fadd double -0.0, -0.0
  ret double %z
}

; GENERATED
; CHECK: @table = constant { i8, [2 x i32] } { i8 1, [2 x i32] [i32 10, i32 20] }
; CHECK: define i32 @constants() {
; CHECK-NEXT: 0:
; CHECK-NEXT:   ret i32 -15
; CHECK-NEXT: }
; CHECK: define i1 @truth(i32 %a) {
; CHECK-NEXT: 0:
; CHECK-NEXT:   %zero = icmp sle i32 %a, 5
; CHECK-NEXT:   ret i1 %zero
; CHECK-NEXT: }
; CHECK: define i32 @algebra(i32 %a) {
; CHECK-NEXT: 0:
; CHECK-NEXT:   %c = add i32 %a, -2
; CHECK-NEXT:   %d = shl i32 %c, 3
; CHECK-NEXT:   ret i32 %d
; CHECK-NEXT: }
; CHECK: define double @negative_zero() {
; CHECK-NEXT: 0:
; CHECK-NEXT:   ret double -0.000000e+00
; CHECK-NEXT: }
