; RUN: dlcc opt --passes=inline %s | filecheck %s
; Returns meet in a phi, a byval argument is copied, dynamic stack is given back,
; and a local function that is no longer called goes.

declare void @use(ptr)

define internal i32 @pick(i1 %c, ptr byval(i64) align 8 %copy) {
entry:
  store i64 0, ptr %copy
  br i1 %c, label %one, label %two
one:
  ret i32 1
two:
  ret i32 2
}

define internal void @scratch(i64 %n) alwaysinline {
entry:
  %fixed = alloca i32
  %dynamic = alloca i8, i64 %n
  call void @use(ptr %dynamic)
  ret void
}

define i32 @f(i1 %c, ptr %p, i64 %n) {
entry:
  %r = call i32 @pick(i1 %c, ptr byval(i64) align 8 %p)
  call void @scratch(i64 %n)
  ret i32 %r
}

; GENERATED
; CHECK: declare void @use(ptr)
; CHECK: define i32 @f(i1 %c, ptr %p, i64 %n) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   %0 = alloca i64, align 8, !dbg compiler_generated(inline)
; CHECK-NEXT:   %fixed = alloca i32, align 4, !dbg compiler_generated(inline)
; CHECK-NEXT:   call void @llvm.memcpy.p0.p0.i64(ptr %0, ptr %p, i64 8, i1 false)
; CHECK-NEXT:   br label %entry.1
; CHECK: entry.1:
; CHECK-NEXT:   store i64 0, ptr %0, align 8
; CHECK-NEXT:   br i1 %c, label %one, label %two
; CHECK: one:
; CHECK-NEXT:   br label %pick.exit
; CHECK: two:
; CHECK-NEXT:   br label %pick.exit
; CHECK: pick.exit:
; CHECK-NEXT:   %1 = phi i32 [ 1, %one ], [ 2, %two ]
; CHECK-NEXT:   %2 = call ptr @llvm.stacksave.p0()
; CHECK-NEXT:   br label %entry.2
; CHECK: entry.2:
; CHECK-NEXT:   %dynamic = alloca i8, i64 %n, align 1
; CHECK-NEXT:   call void @use(ptr %dynamic)
; CHECK-NEXT:   br label %scratch.exit
; CHECK: scratch.exit:
; CHECK-NEXT:   call void @llvm.stackrestore.p0(ptr %2)
; CHECK-NEXT:   ret i32 %1
; CHECK-NEXT: }
; CHECK: declare ptr @llvm.stacksave.p0()
; CHECK: declare void @llvm.stackrestore.p0(ptr)
; CHECK: declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
