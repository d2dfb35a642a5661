; RUN: dlcc opt --passes=sroa %s
; UNCHANGED
; A variable index, an escape, a volatile copy, an access out of bounds, a copy onto itself,
; and a piece of a long double.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @f(i64 %i, ptr %out) {
  %indexed = alloca [4 x i32]
  %escapes = alloca [4 x i32]
  %volatile = alloca [4 x i32]
  %overrun = alloca [4 x i32]
  %self = alloca [4 x i32]
  %wide = alloca { x86_fp80 }
  %a = getelementptr i32, ptr %indexed, i64 %i
  store i32 1, ptr %a
  %b = getelementptr i32, ptr %escapes, i64 1
  store ptr %b, ptr %out
  call void @llvm.memcpy.p0.p0.i64(ptr %volatile, ptr %out, i64 16, i1 true)
  %c = getelementptr i32, ptr %overrun, i64 4
  store i32 1, ptr %c
  %d = getelementptr i32, ptr %self, i64 2
  call void @llvm.memcpy.p0.p0.i64(ptr %self, ptr %d, i64 8, i1 false)
  store x86_fp80 0xK3FFF8000000000000000, ptr %wide
  store i8 0, ptr %wide
  ret void
}
