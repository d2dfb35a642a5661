; RUN: dlcc opt --passes=mem2reg %s | filecheck %s
; Phis appear only where the variable is live: %dead is stored on both paths and gets none.

define i32 @diamond(i1 %c) {
entry:
  %x = alloca i32
  %dead = alloca i32
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %x
  store i32 1, ptr %dead
  br label %join
else:
  store i32 2, ptr %x
  store i32 2, ptr %dead
  br label %join
join:
  store i32 3, ptr %dead
  %d = load i32, ptr %dead
  %v = load i32, ptr %x
  %sum = add i32 %v, %d
  ret i32 %sum
}

; A store in one successor must not be seen from its sibling.
define i32 @siblings(i32 %n) {
entry:
  %x = alloca i32
  store i32 7, ptr %x
  switch i32 %n, label %first [ i32 1, label %second  i32 2, label %join  i32 3, label %join ]
first:
  store i32 8, ptr %x
  br label %join
second:
  %old = load i32, ptr %x
  ret i32 %old
never:
  store i32 9, ptr %x
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

; GENERATED
; CHECK: define i32 @diamond(i1 %c) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   br i1 %c, label %then, label %else
; CHECK: then:
; CHECK-NEXT:   br label %join
; CHECK: else:
; CHECK-NEXT:   br label %join
; CHECK: join:
; CHECK-NEXT:   %x = phi i32 [ 1, %then ], [ 2, %else ]
; CHECK-NEXT:   %sum = add i32 %x, 3
; CHECK-NEXT:   ret i32 %sum
; CHECK-NEXT: }
; CHECK: define i32 @siblings(i32 %n) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   switch i32 %n, label %first [
; CHECK-NEXT:     i32 1, label %second
; CHECK-NEXT:     i32 2, label %join
; CHECK-NEXT:     i32 3, label %join
; CHECK-NEXT:   ]
; CHECK: first:
; CHECK-NEXT:   br label %join
; CHECK: second:
; CHECK-NEXT:   ret i32 7
; CHECK: never:
; CHECK-NEXT:   br label %join
; CHECK: join:
; CHECK-NEXT:   %x = phi i32 [ 8, %first ], [ 7, %entry ], [ 7, %entry ], [ poison, %never ]
; CHECK-NEXT:   ret i32 %x
; CHECK-NEXT: }
