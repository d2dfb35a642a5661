; RUN: dlcc opt --passes=split-critical-edges,remove-unreachable %s
; UNCHANGED
; No block can go on the edge of a computed goto, or in front of a landing pad.

declare void @g()
declare i32 @__gxx_personality_v0(...)

define void @computed(ptr %to) {
entry:
  indirectbr ptr %to, [label %a, label %b]
a:
  br label %b
b:
  ret void
}

define void @unwinding() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @g() to label %again unwind label %pad
again:
  invoke void @g() to label %done unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
done:
  ret void
}
