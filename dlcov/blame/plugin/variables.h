// What a pass did to variables: which it lost, and how the records of a watched one flow.

#pragma once

#include "tracker.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Support/JSON.h"

namespace dlcov {

struct LostVariable {
  const DILocalVariable *Variable;
  const DILocation *Where; // code in its scope that no longer has a value for it
};

// An empty class, such as an allocator or a tag, has no value to lose.
inline bool hasData(const DIType *Type) {
  if (auto *Derived = dyn_cast_or_null<DIDerivedType>(Type)) {
    unsigned Tag = Derived->getTag();
    bool IsAlias = Tag == dwarf::DW_TAG_typedef || Tag == dwarf::DW_TAG_const_type ||
                   Tag == dwarf::DW_TAG_inheritance;
    return IsAlias ? hasData(Derived->getBaseType()) : !Derived->isStaticMember();
  }
  auto *Class = dyn_cast_or_null<DICompositeType>(Type);
  if (!Class || Class->isForwardDecl() || Class->getSizeInBits() > 8 || Class->getBaseType())
    return true;
  return any_of(Class->getElements(), [](const DINode *Element) {
    return isa_and_nonnull<DIType>(Element) && hasData(cast<DIType>(Element));
  });
}

// Finds the variables that one pass took a value from.
class VariableLosses {
public:
  // All functions are weighed together, since a pass may move a body to a new function.
  static std::vector<LostVariable> of(const std::vector<Change> &Changes) {
    VariableLosses Losses;
    std::vector<const Change *> Rebound;
    for (const Change &C : Changes)
      if (C.OldBindings != C.Where->Bindings)
        Rebound.push_back(&C);
    for (const Change *C : Rebound)
      for (const Binding &Old : C->OldBindings)
        Losses.countOld(Old);
    for (const Change *C : Rebound)
      for (const Binding &New : C->Where->Bindings)
        Losses.countNew(New);
    for (const Change *C : Rebound)
      if (Function *F = C->Where->get()) {
        Losses.findKilled(*F);
        Losses.findRemoved(*C);
      }
    return std::move(Losses.Found);
  }

private:
  struct Counts {
    int Values = 0, Kills = 0; // gained in this pass
    bool HadAny = false, HasRecord = false, Turned = false, Reported = false;
    bool wasKilled() const { return HadAny && (Turned || (Values < 0 && Kills > 0)); }
  };
  // A search for the code that a record governs gives up here, which keeps the probe linear.
  static constexpr unsigned MostBlocksSearched = 64;

  DenseMap<Instance, Counts> ByInstance;
  DenseMap<const void *, Binding> Former;
  std::vector<LostVariable> Found;
  bool AnyKilled = false;

  void countOld(const Binding &Old) {
    Counts &C = ByInstance[Old.Of];
    C.Values -= Old.State == Holds::Value;
    C.Kills -= Old.State == Holds::Nothing;
    C.HadAny |= Old.State != Holds::Nothing;
    Former.try_emplace(Old.Address, Old);
  }

  void countNew(const Binding &New) {
    Counts &C = ByInstance[New.Of];
    C.Values += New.State == Holds::Value;
    C.Kills += New.State == Holds::Nothing;
    C.HasRecord = true;
    C.Turned |= New.State == Holds::Nothing && was(New, Holds::Value);
    AnyKilled |= C.wasKilled();
  }

  bool was(const Binding &New, Holds State) const {
    auto Old = Former.find(New.Address);
    return Old != Former.end() && Old->second.Of == New.Of && Old->second.State == State;
  }

  void findKilled(const Function &F) {
    if (!AnyKilled)
      return;
    for (const BasicBlock &BB : F)
      for (const Instruction &I : BB)
        forEachRecord(I, [&](const auto &Record) {
          Binding New = bindingOf(Record);
          if (New.State != Holds::Nothing || was(New, Holds::Nothing))
            return;
          Counts &C = ByInstance[New.Of];
          if (C.wasKilled() && !C.Reported)
            if (const DILocation *Where = governedBy(New, I)) {
              C.Reported = true;
              Found.push_back({New.Of.first, Where});
            }
        });
  }

  // A variable whose last record went with all the code of its scope is no loss.
  void findRemoved(const Change &Changed) {
    DenseMap<std::pair<const DIScope *, const DILocation *>, const DILocation *> LastOfScope;
    for (const Binding &Old : Changed.OldBindings) {
      Counts &C = ByInstance[Old.Of];
      if (!C.HadAny || C.HasRecord || std::exchange(C.Reported, true))
        continue;
      if (LastOfScope.empty())
        for (Record *R : Changed.Where->Records)
          for (const DILocation *Frame = R->Now.Location; Frame; Frame = Frame->getInlinedAt())
            for (const DIScope *S = Frame->getScope(); isa_and_nonnull<DILocalScope>(S);
                 S = S->getScope()) {
              const DILocation *&Last = LastOfScope[{S, Frame->getInlinedAt()}];
              if (Frame->getLine() > (Last ? Last->getLine() : 0))
                Last = Frame;
            }
      if (const DILocation *Where = LastOfScope.lookup({Old.Of.first->getScope(), Old.Of.second}))
        Found.push_back({Old.Of.first, Where});
    }
  }

  // The location of an instruction as the variable's function sees it, if that is in its scope.
  static const DILocation *inScope(const Instruction &I, Instance Of) {
    if (isDebugIntrinsic(I) || I.isLifetimeStartOrEnd())
      return nullptr;
    const DILocation *Frame = I.getDebugLoc().get();
    while (Frame && Frame->getInlinedAt() != Of.second)
      Frame = Frame->getInlinedAt();
    if (!Frame || Frame->getLine() == 0)
      return nullptr;
    for (const DIScope *S = Frame->getScope(); isa_and_nonnull<DILocalScope>(S); S = S->getScope())
      if (S == Of.first->getScope())
        return Frame;
    return nullptr;
  }

  // The first code that a record governs. The line that declares the variable comes last, since
  // nobody expects a value there.
  static const DILocation *governedBy(const Binding &Start, const Instruction &At) {
    SmallVector<const Instruction *> Work{&At};
    SmallPtrSet<const BasicBlock *, 16> Seen;
    const DILocation *OnItsOwnLine = nullptr;
    bool Begun = false;
    for (unsigned Next = 0; Next < Work.size() && Next < MostBlocksSearched; ++Next) {
      bool Superseded = false;
      for (const Instruction *I = Work[Next]; I; I = I->getNextNode()) {
        forEachRecord(*I, [&](const auto &Record) {
          Binding Other = bindingOf(Record);
          Superseded |= Begun && Other.Of == Start.Of && Other.State != Holds::Nothing;
          Begun |= Other.Address == Start.Address;
        });
        if (Superseded)
          break;
        const DILocation *Where = inScope(*I, Start.Of);
        if (Where && Where->getLine() != Start.Of.first->getLine())
          return Where;
        OnItsOwnLine = Where ? Where : OnItsOwnLine;
      }
      if (!Superseded)
        for (const BasicBlock *Successor : successors(Work[Next]->getParent()))
          if (Seen.insert(Successor).second)
            Work.push_back(&Successor->front());
    }
    return OnItsOwnLine;
  }
};

// Reduces a function to its blocks, the records of one variable, and the code of one line.
class FlowWriter {
public:
  FlowWriter(Tracker &T, const Function &F, StringRef Variable, unsigned Line)
      : T(T), F(F), Slots(F.getParent(), false), Variable(Variable), Line(Line) {}

  // Return no blocks if the function has no code of the line.
  json::Array blocks() {
    DenseMap<const BasicBlock *, unsigned> Numbers;
    bool HasLine = false;
    for (const BasicBlock &BB : F) {
      Numbers.try_emplace(&BB, Numbers.size());
      HasLine = HasLine || any_of(BB, [&](const Instruction &I) { return frameOnLine(I); });
    }
    json::Array Blocks;
    if (!HasLine)
      return Blocks;
    Slots.incorporateFunction(F);
    for (const BasicBlock &BB : F) {
      json::Array Successors, Steps;
      for (const BasicBlock *Next : successors(&BB))
        Successors.push_back(Numbers[Next]);
      for (const Instruction &I : BB) {
        forEachRecord(I, [&](const auto &Record) {
          if (Record.getVariable()->getName() == Variable)
            Steps.push_back(describe(Record));
        });
        if (const DILocation *Frame = frameOnLine(I))
          Steps.push_back(json::Object{{"type", "code"},
                                       {"copy", numberOf(Frame->getInlinedAt())},
                                       {"file", T.lineOf(Frame)->File}});
      }
      Blocks.push_back(json::Array{std::move(Successors), std::move(Steps)});
    }
    return Blocks;
  }

private:
  Tracker &T;
  const Function &F;
  ModuleSlotTracker Slots;
  StringRef Variable;
  unsigned Line;
  DenseMap<const DILocation *, unsigned> Copies;

  unsigned numberOf(const DILocation *InlinedAt) {
    return Copies.try_emplace(InlinedAt, Copies.size()).first->second;
  }

  // Code that was inlined at the line is code of the line.
  const DILocation *frameOnLine(const Instruction &I) const {
    if (isDebugIntrinsic(I) || isa<PHINode>(I) || I.isLifetimeStartOrEnd())
      return nullptr;
    const DILocation *Frame = I.getDebugLoc().get();
    while (Frame && (Frame->getLine() != Line || !Frame->getFile()))
      Frame = Frame->getInlinedAt();
    return Frame;
  }

  template <typename RecordT> json::Object describe(const RecordT &Record) {
    Binding B = bindingOf(Record);
    std::string Text;
    raw_string_ostream Stream(Text);
    Stream << (isDeclare(Record) ? "#dbg_declare(" : hasHome(Record) ? "#dbg_assign(" : "#dbg_value(");
    for (const Value *Operand : Record.location_ops()) {
      Operand->printAsOperand(Stream, true, Slots);
      Stream << ", ";
    }
    Stream << '"' << Variable << "\", ";
    Record.getExpression()->printAsOperand(Stream, Slots);
    Stream << (B.State == Holds::Memory ? ")  ; it is in its stack slot" : ")");
    auto Fragment = Record.getExpression()->getFragmentInfo();
    return json::Object{{"type", "record"},
                        {"copy", numberOf(B.Of.second)},
                        {"declared", B.Of.first->getLine()},
                        {"piece", Fragment ? Fragment->OffsetInBits : 0},
                        {"text", json::fixUTF8(Stream.str())},
                        {"killed", B.State == Holds::Nothing},
                        {"in_memory", isDeclare(Record) || hasHome(Record)}};
  }
};

} // namespace dlcov
