; RUN: dlcc opt --passes=cse --print-lost %s 2>&1 | filecheck %s
; The survivor stays in place, so it keeps its line. The other's variable follows it.

; CHECK: %x = mul i32 %a, %a, !dbg !DILocation(line: 2,
; CHECK-NEXT: #dbg_value(i32 %x,
; CHECK: /src/a.c:3: merged by cse in f
define i32 @f(i32 %a) !dbg !3 {
  %x = mul i32 %a, %a, !dbg !DILocation(line: 2, scope: !3)
  %y = mul i32 %a, %a, !dbg !DILocation(line: 3, scope: !3)
    #dbg_value(i32 %y, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  %sum = add i32 %x, %y, !dbg !DILocation(line: 4, scope: !3)
  ret i32 %sum, !dbg !DILocation(line: 4, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "y", scope: !3, type: !4)
