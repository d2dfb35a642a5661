; RUN: dlcc opt --passes=dce %s
; UNCHANGED
; Effects stay, even if their values are unused. So does a call that may not return.

declare i32 @may_spin() nounwind memory(none)

define void @f(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %p acquire, align 4
  %c = atomicrmw add ptr %p, i32 0 seq_cst
  %d = call i32 @may_spin()
  %e = va_arg ptr %p, i32
  ret void
}
