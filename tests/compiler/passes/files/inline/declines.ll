; RUN: dlcc opt --passes=inline %s
; UNCHANGED
; Each callee has its own reason to stay a call.

declare i32 @setjmp(ptr) returns_twice
declare void @llvm.va_start.p0(ptr)
declare ptr @llvm.returnaddress(i32)

define void @forbidden() noinline {
  ret void
}

define weak void @replaceable() {
  ret void
}

define void @recursive() {
  call void @recursive()
  ret void
}

define void @jumps(ptr %p) {
  %r = call i32 @setjmp(ptr %p)
  ret void
}

define void @variadic(ptr %list, ...) {
  call void @llvm.va_start.p0(ptr %list)
  ret void
}

define ptr @has_label() {
  br label %label
label:
  ret ptr blockaddress(@has_label, %label)
}

define ptr @asks_for_caller() {
  %r = call ptr @llvm.returnaddress(i32 0)
  ret ptr %r
}

define void @takes_int(i32 %a) {
  ret void
}

define void @needs_avx() "target-features"="+avx" {
  ret void
}

define void @f(ptr %p) {
  call void @forbidden()
  call void @replaceable()
  call void @recursive()
  call void @jumps(ptr %p)
  call void (ptr, ...) @variadic(ptr %p)
  %a = call ptr @has_label()
  %b = call ptr @asks_for_caller()
  call void @takes_int(i64 1)
  call void @needs_avx()
  ret void
}
