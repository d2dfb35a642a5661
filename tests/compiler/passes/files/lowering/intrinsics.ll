; RUN: dlcc opt --passes=lower-expect,lower-constant-intrinsics %s | filecheck %s
; Hints go, questions are answered, and the code that an answer rules out is deleted.

@buffer = global [16 x i8] zeroinitializer
declare i1 @llvm.is.constant.i32(i32)
declare i1 @llvm.expect.i1(i1, i1)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare void @use(...)

define void @f(i32 %n, ptr %p) {
entry:
  %known = call i1 @llvm.is.constant.i32(i32 %n)
  %likely = call i1 @llvm.expect.i1(i1 %known, i1 true)
  br i1 %likely, label %immediate, label %sizes
immediate:
  call void asm sideeffect "int $0", "i"(i32 %n)
  br label %sizes
sizes:
  %rest = call i64 @llvm.objectsize.i64.p0(ptr getelementptr (i8, ptr @buffer, i64 6), i1 false, i1 true, i1 false)
  %most = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 true, i1 true, i1 false)
  call void (...) @use(i64 %rest, i64 %most, i64 %least)
  ret void
}

; GENERATED
; CHECK: @buffer = global [16 x i8] zeroinitializer
; CHECK: declare i1 @llvm.is.constant.i32(i32)
; CHECK: declare i1 @llvm.expect.i1(i1, i1)
; CHECK: declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
; CHECK: declare void @use(...)
; CHECK: define void @f(i32 %n, ptr %p) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br label %sizes
; CHECK: sizes:
; CHECK-NEXT:   call void (...) @use(i64 10, i64 -1, i64 0)
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
