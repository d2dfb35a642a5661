; RUN: dlcc opt --passes=mem2reg %s
; UNCHANGED
; Volatile, escaping, punned, aggregate and dynamic allocas stay in memory.

declare void @use(ptr)

define void @f(i32 %n, ptr %out) {
  %volatile = alloca i32
  %passed = alloca i32
  %stored = alloca ptr
  %punned = alloca i32
  %pair = alloca { i32, i32 }
  %dynamic = alloca i32, i32 %n
  store volatile i32 1, ptr %volatile
  call void @use(ptr %passed)
  store ptr %stored, ptr %out
  store i8 1, ptr %punned
  store { i32, i32 } zeroinitializer, ptr %pair
  store i32 1, ptr %dynamic
  ret void
}
