; RUN: dlcc opt --passes=simplifycfg --print-lost %s 2>&1 | filecheck %s
; One instruction for both arms merges their locations. Each arm keeps its own record.

; CHECK-LABEL: entry:
; CHECK-NEXT: %x = mul i32 %a, 3, !dbg !DILocation(line: 0, scope: !{{[0-9]+}}) merged(simplifycfg)
; CHECK-LABEL: then:
; CHECK-NEXT: #dbg_value(i32 %x,
; CHECK-LABEL: else:
; CHECK-NEXT: #dbg_value(i32 %x,
; CHECK: /src/a.c:3: merged by simplifycfg
; CHECK-NEXT: /src/a.c:6: merged by simplifycfg
define i32 @f(i1 %c, i32 %a, ptr %p) !dbg !3 {
entry:
  br i1 %c, label %then, label %else, !dbg !DILocation(line: 2, scope: !3)
then:
  %x = mul nsw i32 %a, 3, !dbg !DILocation(line: 3, scope: !3)
    #dbg_value(i32 %x, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret i32 %x, !dbg !DILocation(line: 4, scope: !3)
else:
  %y = mul i32 %a, 3, !dbg !DILocation(line: 6, scope: !3)
    #dbg_value(i32 %y, !11, !DIExpression(), !DILocation(line: 1, scope: !3))
  store i32 %y, ptr %p, !dbg !DILocation(line: 7, scope: !3)
  ret i32 0, !dbg !DILocation(line: 8, scope: !3)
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
