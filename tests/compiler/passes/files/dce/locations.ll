; RUN: dlcc opt --passes=dce --print-lost %s 2>&1 | filecheck %s
; A dead value is salvaged through a chain if DWARF can compute it, and optimized out if not.

; CHECK: #dbg_value(i8 %a, {{.*}} !DIExpression(DW_OP_constu, 255, DW_OP_and, DW_OP_plus_uconst, 5, DW_OP_stack_value)
; CHECK-NEXT: #dbg_value(i32 poison,
; CHECK-NEXT: ret void
; CHECK: /src/a.c:2: deleted by dce in f
define void @f(i8 %a, ptr %p) !dbg !3 {
  %wide = zext i8 %a to i32, !dbg !DILocation(line: 2, scope: !3)
  %sum = add i32 %wide, 5, !dbg !DILocation(line: 2, scope: !3)
    #dbg_value(i32 %sum, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  %loaded = load i32, ptr %p, !dbg !DILocation(line: 3, scope: !3)
    #dbg_value(i32 %loaded, !11, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret void, !dbg !DILocation(line: 4, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "sum", scope: !3, type: !4)
!11 = !DILocalVariable(name: "loaded", scope: !3, type: !4)
