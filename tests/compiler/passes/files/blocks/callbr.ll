; RUN: dlcc opt --passes=split-critical-edges %s | filecheck %s
; Both edges of an asm goto are split. The new jumps have its line, and records stay in place.

; CHECK: callbr void asm "", "!i"() to label %next.split [label %target.split]
; CHECK-LABEL: target.split:
; CHECK-NEXT: br label %target, !dbg !DILocation(line: 3,
; CHECK-LABEL: next.split:
; CHECK-NEXT: br label %next, !dbg !DILocation(line: 3,
; CHECK: %r = phi i32 [ 1, %target.split ], [ 2, %next ]
; CHECK-NEXT: #dbg_value(i32 %r,
define i32 @f(i1 %c) !dbg !3 {
entry:
  br i1 %c, label %jump, label %skip, !dbg !DILocation(line: 2, scope: !3)
skip:
  br label %next, !dbg !DILocation(line: 2, scope: !3)
jump:
  callbr void asm "", "!i"() to label %next [label %target], !dbg !DILocation(line: 3, scope: !3)
next:
  br label %target, !dbg !DILocation(line: 4, scope: !3)
target:
  %r = phi i32 [ 1, %jump ], [ 2, %next ]
    #dbg_value(i32 %r, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  ret i32 %r, !dbg !DILocation(line: 5, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "r", scope: !3, type: !4)
