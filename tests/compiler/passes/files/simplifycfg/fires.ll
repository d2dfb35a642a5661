; RUN: dlcc opt --passes=simplifycfg %s | filecheck %s
; Known branches fold, empty blocks are bypassed, and a predecessor that decides a test skips it.

declare void @g(i32)

define i32 @known() {
entry:
  switch i32 2, label %other [ i32 1, label %other  i32 2, label %two ]
two:
  br i1 false, label %other, label %done
other:
  call void @g(i32 0)
  br label %done
done:
  %r = phi i32 [ 1, %two ], [ 2, %other ]
  ret i32 %r
}

define i32 @one_decision_leads_to_the_next(i32 %n) {
entry:
  br i1 true, label %test, label %never
never:
  br label %test
test:
  %x = phi i32 [ 1, %entry ], [ %n, %never ]
  %y = add i32 %x, 1
  %c = icmp eq i32 %y, 2
  br i1 %c, label %yes, label %no
yes:
  ret i32 %y
no:
  ret i32 %n
}

define void @bypass(i1 %c) {
entry:
  %not = xor i1 %c, true
  br i1 %not, label %empty, label %work
empty:
  br label %done
work:
  call void @g(i32 0)
  br label %done
done:
  ret void
}

define void @short_circuit(i1 %a, i1 %b, i32 %n) {
entry:
  br i1 %a, label %right, label %test
right:
  call void @g(i32 0)
  br label %test
test:
  %both = phi i1 [ false, %entry ], [ %b, %right ]
  %which = phi i32 [ 1, %entry ], [ %n, %right ]
  br i1 %both, label %then, label %done
then:
  call void @g(i32 1)
  br label %done
done:
  call void @g(i32 %which)
  ret void
}

; GENERATED
; CHECK: declare void @g(i32)
; CHECK: define i32 @known() {
; CHECK-NEXT: entry:
; CHECK-NEXT:   ret i32 1
; CHECK-NEXT: }
; CHECK: define i32 @one_decision_leads_to_the_next(i32 %n) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   ret i32 2
; CHECK-NEXT: }
; CHECK: define void @bypass(i1 %c) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br i1 %c, label %work, label %done
; CHECK: work:
; CHECK-NEXT:   call void @g(i32 0)
; CHECK-NEXT:   br label %done
; CHECK: done:
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
; CHECK: define void @short_circuit(i1 %a, i1 %b, i32 %n) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br i1 %a, label %right, label %test.split
; CHECK: test.split:
; CHECK-NEXT:   br label %done
; CHECK: right:
; CHECK-NEXT:   call void @g(i32 0)
; CHECK-NEXT:   br i1 %b, label %then, label %done
; CHECK: then:
; CHECK-NEXT:   call void @g(i32 1)
; CHECK-NEXT:   br label %done
; CHECK: done:
; CHECK-NEXT:   %which = phi i32 [ %n, %right ], [ %n, %then ], [ 1, %test.split ], !dbg compiler_generated(simplifycfg)
; CHECK-NEXT:   call void @g(i32 %which)
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
