; RUN: dlcc opt --passes=loop-rotate,loop-rotate %s
; UNCHANGED
; A loop that leaves from its latch is not rotated again, even if that exit deoptimizes.
; Assembly is not duplicated.

declare void @llvm.experimental.deoptimize.isVoid(...)

define void @exits_from_latch(i1 %a, i1 %b) {
entry:
  br label %header
header:
  br i1 %a, label %latch, label %exit
latch:
  br i1 %b, label %header, label %deopt
deopt:
  call void (...) @llvm.experimental.deoptimize.isVoid() [ "deopt"() ]
  ret void
exit:
  ret void
}

define void @assembly(i1 %a) {
entry:
  br label %header
header:
  call void asm sideeffect "once:", ""()
  br i1 %a, label %latch, label %exit
latch:
  br label %header
exit:
  ret void
}
