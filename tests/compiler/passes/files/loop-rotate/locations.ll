; RUN: dlcc opt --passes=loop-rotate %s | filecheck %s
; The copy has the header's records, lines and ranks, in fresh atom groups.

; CHECK-LABEL: entry:
; CHECK-NEXT: #dbg_value(i32 0, [[I:![0-9]+]],
; The body has not run, so its result is not available.
; CHECK-NEXT: #dbg_value(i32 poison,
; CHECK-NEXT: %twice = mul i32 0, 2, {{.*}}line: 2, {{.*}} atomGroup: 4, atomRank: 1)
; CHECK-NEXT: #dbg_value(i32 %twice, [[T:![0-9]+]],
; CHECK-NEXT: icmp {{.*}}line: 3, {{.*}} atomGroup: 5, atomRank: 2)
; CHECK-NEXT: br {{.*}}line: 3, {{.*}} atomGroup: 5, atomRank: 1)
; The code needs a phi for i, which the variable follows. A record alone gets none.
; CHECK-LABEL: body:
; CHECK-NEXT: %i = phi {{.*}} !dbg compiler_generated(loop-rotate)
; CHECK-NEXT: #dbg_value(i32 %i, [[I]],
; CHECK: #dbg_value(i32 poison, [[T]],
; CHECK: %next = add i32 %i, 1
; CHECK: mul i32 %next, 2, {{.*}}line: 2, {{.*}} atomGroup: 1, atomRank: 1)
; CHECK: br {{.*}}line: 3, {{.*}} atomGroup: 2, atomRank: 1)
; CHECK-LABEL: exit:
; CHECK-NOT: #dbg_value(i32 %twice
; CHECK: ret void
define void @f(i32 %n) !dbg !3 {
entry:
  br label %header, !dbg !DILocation(line: 2, scope: !3)
header:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
    #dbg_value(i32 %i, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
    #dbg_value(i32 %next, !11, !DIExpression(), !DILocation(line: 1, scope: !3))
  %twice = mul i32 %i, 2, !dbg !DILocation(line: 2, scope: !3, atomGroup: 1, atomRank: 1)
    #dbg_value(i32 %twice, !12, !DIExpression(), !DILocation(line: 1, scope: !3))
  %more = icmp slt i32 %twice, %n, !dbg !DILocation(line: 3, scope: !3, atomGroup: 2, atomRank: 2)
  br i1 %more, label %body, label %exit, !dbg !DILocation(line: 3, scope: !3, atomGroup: 2, atomRank: 1)
body:
  %next = add i32 %i, 1, !dbg !DILocation(line: 4, scope: !3, atomGroup: 3, atomRank: 1)
  br label %header, !dbg !DILocation(line: 4, scope: !3)
exit:
    #dbg_value(i32 %twice, !13, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret void, !dbg !DILocation(line: 5, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0, keyInstructions: true)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "i", scope: !3, type: !4)
!11 = !DILocalVariable(name: "late", scope: !3, type: !4)
!12 = !DILocalVariable(name: "twice", scope: !3, type: !4)
!13 = !DILocalVariable(name: "after", scope: !3, type: !4)
