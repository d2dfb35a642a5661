; RUN: dlcc opt --passes=sroa,simplify %s | filecheck %s
; Fields, copies, fills and punned accesses all become scalars.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define double @copy(ptr %in, ptr %out) {
  %s = alloca { i32, i32, double }
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %s, ptr align 8 %in, i64 16, i1 false)
  %second = getelementptr { i32, i32, double }, ptr %s, i32 0, i32 1
  store i32 5, ptr %second
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %out, ptr align 8 %s, i64 16, i1 false)
  %third = getelementptr i8, ptr %s, i64 8
  %d = load double, ptr %third
  ret double %d
}

define i16 @fill() {
  %s = alloca [4 x i16]
  call void @llvm.memset.p0.i64(ptr %s, i8 1, i64 8, i1 false)
  %p = getelementptr i16, ptr %s, i64 2
  %v = load i16, ptr %p
  ret i16 %v
}

define i64 @returned_in_a_register(i32 %a, float %b) {
  %s = alloca { i32, float }
  store i32 %a, ptr %s
  %p = getelementptr i8, ptr %s, i64 4
  store float %b, ptr %p
  %v = load i64, ptr %s
  ret i64 %v
}

define i64 @whole_aggregate({ i64, i64 } %pair) {
  %s = alloca { i64, i64 }
  store { i64, i64 } %pair, ptr %s
  %p = getelementptr i64, ptr %s, i64 1
  %v = load i64, ptr %p
  ret i64 %v
}

; GENERATED
; CHECK: declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
; CHECK: declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
; CHECK: define double @copy(ptr %in, ptr %out) {
; CHECK-NEXT: 0:
; CHECK-NEXT:   %1 = load i32, ptr %in, align 8
; CHECK-NEXT:   %2 = getelementptr i8, ptr %in, i64 8
; CHECK-NEXT:   %3 = load double, ptr %2, align 8
; CHECK-NEXT:   store i32 %1, ptr %out, align 8
; CHECK-NEXT:   %4 = getelementptr i8, ptr %out, i64 4
; CHECK-NEXT:   store i32 5, ptr %4, align 4
; CHECK-NEXT:   %5 = getelementptr i8, ptr %out, i64 8
; CHECK-NEXT:   store double %3, ptr %5, align 8
; CHECK-NEXT:   ret double %3
; CHECK-NEXT: }
; CHECK: define i16 @fill() {
; CHECK-NEXT: 0:
; CHECK-NEXT:   ret i16 257
; CHECK-NEXT: }
; CHECK: define i64 @returned_in_a_register(i32 %a, float %b) {
; CHECK-NEXT: 0:
; CHECK-NEXT:   %1 = zext i32 %a to i64
; CHECK-NEXT:   %2 = bitcast float %b to i32
; CHECK-NEXT:   %3 = zext i32 %2 to i64
; CHECK-NEXT:   %4 = shl i64 %3, 32
; CHECK-NEXT:   %5 = or i64 %1, %4
; CHECK-NEXT:   ret i64 %5
; CHECK-NEXT: }
; CHECK: define i64 @whole_aggregate({ i64, i64 } %pair) {
; CHECK-NEXT: 0:
; CHECK-NEXT:   %1 = extractvalue { i64, i64 } %pair, 1
; CHECK-NEXT:   ret i64 %1
; CHECK-NEXT: }
