; RUN: dlcc opt --passes=mem2reg %s | filecheck %s
; An edge with no store brings undef. The phi is compiler-generated, which the checker accepts.

; CHECK: phi i32 [ %n, %then ], [ undef, %entry ], !dbg compiler_generated(mem2reg)
define i32 @f(i1 %c, i32 %a) !dbg !3 {
entry:
  %x = alloca i32
  br i1 %c, label %then, label %join, !dbg !DILocation(line: 2, scope: !3)
then:
  %n = add i32 %a, 1, !dbg !DILocation(line: 3, scope: !3)
  store i32 %n, ptr %x, !dbg !DILocation(line: 3, scope: !3)
  br label %join, !dbg !DILocation(line: 3, scope: !3)
join:
  %v = load i32, ptr %x, !dbg !DILocation(line: 4, scope: !3)
  ret i32 %v, !dbg !DILocation(line: 4, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
