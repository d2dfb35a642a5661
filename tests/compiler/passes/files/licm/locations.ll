; RUN: dlcc opt --passes=licm --print-lost %s 2>&1 | filecheck %s
; Hoisted code gives up its line and says why. A call keeps a scope. Records stay behind.

declare i32 @pure(i32) nounwind willreturn speculatable memory(none)

; CHECK-LABEL: preheader:
; CHECK-NEXT: mul {{.*}} !dbg dropped(licm)
; CHECK-NEXT: call {{.*}} !dbg !DILocation(line: 0, scope: !{{[0-9]+}}) dropped(licm)
; CHECK-LABEL: loop:
; CHECK-NEXT: #dbg_value(i32 %product,
; CHECK: /src/a.c:3: dropped by licm in f
; CHECK-NEXT: /src/a.c:4: dropped by licm in f
define void @f(i32 %a, ptr %p, i1 %c) !dbg !3 {
preheader:
  br label %loop, !dbg !DILocation(line: 2, scope: !3)
loop:
  %product = mul i32 %a, %a, !dbg !DILocation(line: 3, scope: !3)
    #dbg_value(i32 %product, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  %result = call i32 @pure(i32 %product), !dbg !DILocation(line: 4, scope: !3)
  store volatile i32 %result, ptr %p, !dbg !DILocation(line: 5, scope: !3)
  br i1 %c, label %loop, label %exit, !dbg !DILocation(line: 2, scope: !3)
exit:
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
