; RUN: dlcc opt --passes=simplify %s
; UNCHANGED
; Traps, signed zeros, NaNs and whatever the linker may change are left alone.

@weak = weak constant i32 1
@absent = extern_weak global i32
declare void @use(...)

define void @f(double %x, i32 %n) {
  %a = sdiv i32 1, 0
  %b = sdiv i32 -2147483648, -1
  %c = fadd double %x, 0.0
  %d = fcmp oeq double %x, %x
  %e = fdiv double 0.0, 0.0
  %f = load i32, ptr @weak
  %g = icmp eq ptr @absent, null
  %h = sdiv i32 %n, 4
  call void (...) @use(i32 %a, i32 %b, double %c, i1 %d, double %e, i32 %f, i1 %g, i32 %h)
  ret void
}
