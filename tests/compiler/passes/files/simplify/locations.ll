; RUN: dlcc opt --passes=simplify %s | filecheck %s
; A replacement takes the whole location of what it replaces, an annotation as much as a line.

; CHECK: %b = shl i32 %a, 2, !dbg !DILocation(line: 2, {{.*}} atomGroup: 1, atomRank: 2)
; CHECK-NEXT: #dbg_value(i32 %b,
; CHECK-NEXT: %c = lshr i32 %b, 1, !dbg dropped(earlier)
define i32 @f(i32 %a) !dbg !3 {
  %b = mul i32 %a, 4, !dbg !DILocation(line: 2, scope: !3, atomGroup: 1, atomRank: 2)
    #dbg_value(i32 %b, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  %c = udiv i32 %b, 2, !dbg dropped(earlier)
  ret i32 %c, !dbg !DILocation(line: 3, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0, keyInstructions: true)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "b", scope: !3, type: !4)
