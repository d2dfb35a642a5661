; RUN: dlcc opt --passes=remove-unreachable %s | filecheck %s
; A dead pad with several catchrets and cleanuprets goes, and so does its entry in a live phi.

declare i32 @__CxxFrameHandler3(...)

; CHECK-LABEL: entry:
; CHECK-NEXT: br label %done
; CHECK-NOT: catch
; CHECK-NOT: cleanup
; CHECK-LABEL: done:
; CHECK-NEXT: %r = phi i32 [ 0, %entry ]{{$}}
define i32 @f(i1 %c) personality ptr @__CxxFrameHandler3 {
entry:
  br label %done
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  br i1 %c, label %first, label %more
more:
  br i1 %c, label %second, label %third
first:
  catchret from %pad to label %done
second:
  catchret from %pad to label %done
third:
  catchret from %pad to label %done
cleanup:
  %other = cleanuppad within none []
  br i1 %c, label %left, label %right
left:
  cleanupret from %other unwind to caller
right:
  cleanupret from %other unwind to caller
done:
  %r = phi i32 [ 0, %entry ], [ 1, %first ], [ 2, %second ], [ 3, %third ]
  ret i32 %r
}
