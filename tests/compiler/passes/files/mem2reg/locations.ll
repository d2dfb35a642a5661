; RUN: dlcc opt --passes=mem2reg %s | filecheck %s
; A phi merges the locations of the stores that reach it. Stores and phis leave records.

; CHECK-LABEL: then:
; CHECK-NEXT: #dbg_value(i32 1, [[X:![0-9]+]],
; CHECK-LABEL: join:
; CHECK-NEXT: %y = phi {{.*}} !dbg !DILocation(line: 9, scope: !{{[0-9]+}}){{$}}
; CHECK-NEXT: %x = phi {{.*}} !dbg !DILocation(line: 0, scope: !{{[0-9]+}}) merged(mem2reg)
; CHECK-NEXT: #dbg_value(i32 %x, [[X]],
define i32 @f(i1 %c) !dbg !3 {
entry:
  %x = alloca i32
  %y = alloca i32
    #dbg_declare(ptr %x, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  br i1 %c, label %then, label %else, !dbg !DILocation(line: 2, scope: !3)
then:
  store i32 1, ptr %x, !dbg !DILocation(line: 3, scope: !3)
  store i32 1, ptr %y, !dbg !DILocation(line: 9, scope: !3)
  br label %join, !dbg !DILocation(line: 3, scope: !3)
else:
  store i32 2, ptr %x, !dbg !DILocation(line: 5, scope: !3)
  store i32 2, ptr %y, !dbg !DILocation(line: 9, scope: !3)
  br label %join, !dbg !DILocation(line: 5, scope: !3)
join:
  %a = load i32, ptr %x, !dbg !DILocation(line: 6, scope: !3)
  %b = load i32, ptr %y, !dbg !DILocation(line: 6, scope: !3)
  %sum = add i32 %a, %b, !dbg !DILocation(line: 6, scope: !3)
  ret i32 %sum, !dbg !DILocation(line: 6, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "x", scope: !3, type: !4)
