// The debug records that give variables their values. LLVM 18 and older have intrinsics for them.

#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dlcov {

using namespace llvm;

enum class Holds : char {
  Value,
  Memory,  // a #dbg_assign with no value, whose variable still lives at its address
  Nothing, // poison or undef, or an expression over one
};

// A variable has one instance in each place where its function is inlined.
using Instance = std::pair<const DILocalVariable *, const DILocation *>;

struct Binding {
  const void *Address; // of the record; compared, and never followed
  Instance Of;
  Holds State;
  bool operator==(const Binding &Other) const {
    return Address == Other.Address && Of == Other.Of && State == Other.State;
  }
};

#if LLVM_VERSION_MAJOR < 21
inline bool isDebugIntrinsic(const Instruction &I) { return isa<DbgInfoIntrinsic>(I); }
inline bool hasHome(const DbgVariableIntrinsic &Record) {
  auto *Assign = dyn_cast<DbgAssignIntrinsic>(&Record);
  return Assign && !Assign->isKillAddress();
}
inline bool isDeclare(const DbgVariableIntrinsic &Record) { return isa<DbgDeclareInst>(Record); }
#else
inline bool isDebugIntrinsic(const Instruction &) { return false; }
#endif

#if LLVM_VERSION_MAJOR >= 19
inline bool hasHome(const DbgVariableRecord &Record) {
  return Record.isDbgAssign() && !Record.isKillAddress();
}
inline bool isDeclare(const DbgVariableRecord &Record) { return Record.isAddressOfVariable(); }
#endif

// Call Visit with each record that takes effect just before an instruction, or that it is.
template <typename Visitor> void forEachRecord(const Instruction &I, Visitor Visit) {
#if LLVM_VERSION_MAJOR >= 19
  for (const DbgRecord &Record : I.getDbgRecordRange())
    if (auto *OfVariable = dyn_cast<DbgVariableRecord>(&Record))
      Visit(*OfVariable);
#endif
#if LLVM_VERSION_MAJOR < 21
  if (auto *Intrinsic = dyn_cast<DbgVariableIntrinsic>(&I))
    Visit(*Intrinsic);
#endif
}

template <typename RecordT> Binding bindingOf(const RecordT &Record) {
  Holds State = !Record.isKillLocation() ? Holds::Value
                : hasHome(Record)        ? Holds::Memory
                                         : Holds::Nothing;
  const DILocation *Location = Record.getDebugLoc().get();
  return {&Record, {Record.getVariable(), Location ? Location->getInlinedAt() : nullptr}, State};
}

} // namespace dlcov
