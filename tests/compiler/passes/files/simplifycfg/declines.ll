; RUN: dlcc opt --passes=simplifycfg %s
; UNCHANGED
; A division and a load are not speculated, calls are not hoisted, and an endless loop stays.

declare void @g()

define i32 @guarded(i1 %c, i32 %a, ptr %p) {
entry:
  br i1 %c, label %divide, label %read
divide:
  %q = sdiv i32 1, %a
  br label %join
read:
  %v = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ %q, %divide ], [ %v, %read ]
  ret i32 %r
}

define void @calls(i1 %c) {
entry:
  br i1 %c, label %then, label %spin
then:
  call void @g()
  ret void
spin:
  call void @g()
  br label %forever
forever:
  br label %forever
}
