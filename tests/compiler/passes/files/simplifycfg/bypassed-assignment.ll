; RUN: dlcc opt --passes=simplifycfg %s | filecheck %s
; When an empty block goes, a variable that it assigned is optimized out from the join on.

declare void @g()

; CHECK: br i1 %c, label %join, label %work
; CHECK-LABEL: join:
; CHECK-NEXT: #dbg_value(i32 poison,
define void @f(i1 %c) !dbg !3 {
entry:
    #dbg_value(i32 0, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br i1 %c, label %assign, label %work, !dbg !DILocation(line: 2, scope: !3)
assign:
    #dbg_value(i32 1, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br label %join, !dbg !DILocation(line: 3, scope: !3)
work:
  call void @g(), !dbg !DILocation(line: 4, scope: !3)
  br label %join, !dbg !DILocation(line: 4, scope: !3)
join:
  call void @g(), !dbg !DILocation(line: 5, scope: !3)
  ret void, !dbg !DILocation(line: 6, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "x", scope: !3, type: !4)
