; RUN: dlcc opt --passes=global-dce %s | filecheck %s
; Unused local functions and literals go. A body that another unit defines becomes a declaration.

@.unused = private constant [2 x i8] c"a\00"
@table = internal global [1 x ptr] [ptr @in_table]

define internal void @in_table() {
  call void @elsewhere()
  ret void
}

define internal ptr @only_calls_itself() {
  %r = call ptr @only_calls_itself()
  ret ptr @.unused
}

define available_externally void @elsewhere() {
  ret void
}

; GENERATED
; CHECK: @table = internal global [1 x ptr] [ptr @in_table]
; CHECK: define internal void @in_table() {
; CHECK-NEXT: 0:
; CHECK-NEXT:   call void @elsewhere()
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
; CHECK: declare void @elsewhere()
