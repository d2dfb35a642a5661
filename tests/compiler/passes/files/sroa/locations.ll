; RUN: dlcc opt --passes=sroa %s | filecheck %s
; The loads of a split memcpy keep its line, and the variable becomes fragments.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

; CHECK-NOT: #dbg_declare
; CHECK: [[A:%[0-9]+]] = load i32, ptr %in, align 4, !dbg !DILocation(line: 2,
; CHECK-NEXT: #dbg_value(i32 [[A]], [[S:![0-9]+]], !DIExpression(DW_OP_LLVM_fragment, 0, 32)
; CHECK: [[B:%[0-9]+]] = load i32, {{.*}} !dbg !DILocation(line: 2,
; CHECK-NEXT: #dbg_value(i32 [[B]], [[S]], !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK-NEXT: #dbg_value(i32 7, [[S]], !DIExpression(DW_OP_LLVM_fragment, 32, 32)
; CHECK-NEXT: ret i32 [[A]]
define i32 @f(ptr %in) !dbg !3 {
  %s = alloca { i32, i32 }
    #dbg_declare(ptr %s, !10, !DIExpression(), !DILocation(line: 1, scope: !3))
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %s, ptr align 4 %in, i64 8, i1 false), !dbg !DILocation(line: 2, scope: !3)
  %p = getelementptr i32, ptr %s, i64 1, !dbg !DILocation(line: 3, scope: !3)
  store i32 7, ptr %p, !dbg !DILocation(line: 3, scope: !3)
  %v = load i32, ptr %s, !dbg !DILocation(line: 4, scope: !3)
  ret i32 %v, !dbg !DILocation(line: 4, scope: !3)
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!5 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64, elements: !{})
!10 = !DILocalVariable(name: "s", scope: !3, type: !5)
