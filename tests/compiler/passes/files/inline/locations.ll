; RUN: dlcc opt --passes=inline %s | filecheck %s
; Inlined code has a chain of sites, and two calls on one line have different ones.
; Code without debug info counts as the calling line.

define internal void @inner(ptr %p) !dbg !5 {
  store i32 1, ptr %p, !dbg !DILocation(line: 21, scope: !5)
  ret void, !dbg !DILocation(line: 22, scope: !5)
}

define internal void @outer(ptr %p) !dbg !6 {
  call void @inner(ptr %p), !dbg !DILocation(line: 31, scope: !6)
  ret void, !dbg !DILocation(line: 32, scope: !6)
}

define internal void @nodebug(ptr %p) {
  store i32 2, ptr %p
  ret void
}

; CHECK: store i32 1, {{.*}}line: 21, scope: !{{[0-9]+}}, inlinedAt: [[FIRST:![0-9]+]])
; CHECK: store i32 1, {{.*}}line: 21, scope: !{{[0-9]+}}, inlinedAt: [[SECOND:![0-9]+]])
; CHECK: store i32 2, ptr %p, align 4, !dbg !DILocation(line: 3, scope: [[F:![0-9]+]])
; CHECK: [[FIRST]] = distinct !DILocation(line: 31, scope: !{{[0-9]+}}, inlinedAt: !
; CHECK: [[SECOND]] = distinct !DILocation(line: 31, scope: !{{[0-9]+}}, inlinedAt: !
define void @f(ptr %p) !dbg !3 {
  call void @outer(ptr %p), !dbg !DILocation(line: 2, scope: !3)
  call void @outer(ptr %p), !dbg !DILocation(line: 2, scope: !3)
  call void @nodebug(ptr %p), !dbg !DILocation(line: 3, scope: !3)
  ret void, !dbg !DILocation(line: 4, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "inner", file: !1, line: 20, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!6 = distinct !DISubprogram(name: "outer", file: !1, line: 30, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
