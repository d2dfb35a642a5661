; RUN: dlcc opt --passes=simplifycfg %s | filecheck %s
; Merging blocks keeps the records of both, in order.

; CHECK: #dbg_value(i32 1,
; CHECK-NEXT: #dbg_value(i32 %a,
; CHECK-NEXT: ret i32 %a
define i32 @f(i32 %a) !dbg !3 {
entry:
    #dbg_value(i32 1, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br label %next, !dbg !DILocation(line: 2, scope: !3)
next:
  %p = phi i32 [ %a, %entry ]
    #dbg_value(i32 %p, !11, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret i32 %p, !dbg !DILocation(line: 3, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "x", scope: !3, type: !4)
!11 = !DILocalVariable(name: "y", scope: !3, type: !4)
