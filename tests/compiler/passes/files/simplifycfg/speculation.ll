; RUN: dlcc opt --passes=simplifycfg %s | filecheck %s
; A speculated instruction drops its location. What only one arm assigned is optimized out,
; and not left at its old value.

; CHECK: #dbg_value(i32 0, [[SEEN:![0-9]+]],
; CHECK-NEXT: %more = add i32 %a, 1, !dbg dropped(simplifycfg)
; CHECK-NEXT: %r = select i1 %c, i32 %more, i32 %a, !dbg !DILocation(line: 2,
; CHECK-NEXT: #dbg_value(i32 poison, [[SEEN]],
; CHECK-NEXT: #dbg_value(i32 %r,
define i32 @f(i1 %c, i32 %a) !dbg !3 {
entry:
    #dbg_value(i32 0, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br i1 %c, label %then, label %join, !dbg !DILocation(line: 2, scope: !3)
then:
  %more = add i32 %a, 1, !dbg !DILocation(line: 3, scope: !3)
    #dbg_value(i32 1, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br label %join, !dbg !DILocation(line: 4, scope: !3)
join:
  %r = phi i32 [ %more, %then ], [ %a, %entry ]
    #dbg_value(i32 %r, !11, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret i32 %r, !dbg !DILocation(line: 5, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "seen", scope: !3, type: !4)
!11 = !DILocalVariable(name: "r", scope: !3, type: !4)
