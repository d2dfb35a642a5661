// Follows every instruction of a module from pass to pass. It changes no IR.

#pragma once

#include "bindings.h"
#include "graph.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"

#include <deque>
#include <map>
#include <set>
#include <utility>

namespace dlcov {

using namespace llvm;

class Tracker;
struct Body;

struct Line {
  unsigned File, Number;
  unsigned Copies = 0; // instructions that hold it, in the whole module
};

// Where an instruction is, and what it says about the source.
struct Place {
  const DILocation *Location = nullptr;
  Line *Held = nullptr; // null without a location, and for line 0
  unsigned Block = 0;
  unsigned Anchor = 0; // the next instruction of the block that the pass kept
};

// One instruction through its life. Addresses are reused, so only a handle gives identity.
struct Record final : CallbackVH {
  Tracker &Parent;
  unsigned Id, Born, Seen = 0; // Born and Seen are steps
  Body *Owner = nullptr, *Callee = nullptr;
  StringRef Opcode;
  Type *Result;
  bool Conditional = false, IndirectCall = false;
  Place Now, Before;
  WeakTrackingVH Replacement;
  std::string Text;

  Record(Tracker &Parent, Instruction &I, unsigned Id, unsigned Step)
      : CallbackVH(&I), Parent(Parent), Id(Id), Born(Step), Result(I.getType()) {}
  Instruction *get() const { return cast_or_null<Instruction>(getValPtr()); }
  void deleted() override;
  void allUsesReplacedWith(Value *New) override {
    // Passes detach a dead instruction with poison, after its real replacement.
    if (!isa<UndefValue>(New))
      Replacement = New;
  }
};

struct Body {
  WeakVH Handle;
  std::string Name;
  std::vector<Record *> Records;
  std::vector<Binding> Bindings;
  Graph Flow;
  std::string WatchedFlow; // as it was last reported
  bool Queued = false, Selected = false;
  Function *get() const { return cast_or_null<Function>(static_cast<Value *>(Handle)); }
};

struct Block {
  WeakVH Handle;
  unsigned Id = 0;
};

// What one pass did to one function.
struct Change {
  Body *Where;
  std::vector<Record *> Old, Removed, Added;
  std::vector<Record *> Relocated, Moved; // kept, with another line or in another block
  std::vector<Binding> OldBindings;
  Graph OldFlow;
};

class Tracker {
public:
  unsigned Step = 0; // how many times functions were compared
  std::deque<Body> AllBodies;
  std::vector<const DIFile *> AllFiles; // by Line::File

  // Have a function compared at the next step.
  void queue(Body *B) {
    if (B && !std::exchange(B->Queued, true))
      Queue.push_back(B);
  }

  Body *bodyOf(const Function &F) {
    Body *&B = Bodies[&F];
    if (!B || !B->get()) {
      B = &AllBodies.emplace_back();
      B->Handle = const_cast<Function *>(&F);
    }
    return B;
  }

  Record *recordOf(const Value *V) const {
    Record *R = Records.lookup(V);
    return R && R->Now.Block ? R : nullptr;
  }

  unsigned blockOf(const BasicBlock &BB) const { return recordOf(&BB.back())->Now.Block; }

  Line *lineOf(const DILocation *Location) {
    if (!Location || Location->getLine() == 0 || !Location->getFile())
      return nullptr;
    unsigned File = idOf(Location->getFile()), Number = Location->getLine();
    return &Lines.try_emplace({File, Number}, Line{File, Number}).first->second;
  }

  void forget(Record &R) {
    Records.erase(R.get());
    queue(R.Owner);
  }

  // Compare the queued functions with what they were. Code can move between functions, so all
  // are scanned before any instruction counts as removed.
  std::vector<Change> step() {
    std::vector<Change> Changes;
    if (Queue.empty())
      return Changes;
    ++Step;
    for (Body *B : std::exchange(Queue, {})) {
      B->Queued = false;
      Changes.push_back({B});
      scan(Changes.back());
    }
    for (Change &C : Changes)
      for (Record *R : C.Old)
        if (R->Seen != Step) {
          R->Before = R->Now;
          hold(*R, nullptr);
          R->Now = {};
          C.Removed.push_back(R);
        }
    return Changes;
  }

  // Where an instruction was before this step.
  const Place &formerPlace(const Record &R) const {
    return R.Seen == Step || !R.Now.Block ? R.Before : R.Now;
  }

  void setAnchors(const std::vector<Record *> &Order, Place Record::*When) {
    unsigned Anchor = 0, InBlock = 0;
    for (Record *R : reverse(Order)) {
      Place &P = R->*When;
      if (std::exchange(InBlock, P.Block) != P.Block)
        Anchor = 0;
      P.Anchor = Anchor;
      if (R->Seen == Step && R->Born != Step)
        Anchor = R->Id;
    }
  }

private:
  unsigned NextId = 1;
  std::vector<Body *> Queue;
  std::set<std::string> Opcodes;
  std::deque<Record> AllRecords;
  DenseMap<const Value *, Record *> Records;
  DenseMap<const Function *, Body *> Bodies;
  DenseMap<const BasicBlock *, Block> Blocks;
  DenseMap<const DIFile *, unsigned> Files;
  std::map<std::pair<StringRef, StringRef>, unsigned> FilesByPath;
  std::map<std::pair<unsigned, unsigned>, Line> Lines;

  unsigned idOf(BasicBlock &BB) {
    Block &B = Blocks[&BB];
    if (!B.Handle) {
      B.Handle = &BB;
      B.Id = NextId++;
    }
    return B.Id;
  }

  unsigned idOf(const DIFile *File) {
    auto [Entry, IsNew] = Files.try_emplace(File);
    if (IsNew) {
      auto [Path, IsNewPath] =
          FilesByPath.try_emplace({File->getDirectory(), File->getFilename()}, AllFiles.size());
      if (IsNewPath)
        AllFiles.push_back(File);
      Entry->second = Path->second;
    }
    return Entry->second;
  }

  Record *track(Instruction &I) {
    Record *R = &AllRecords.emplace_back(*this, I, NextId++, Step);
    R->Opcode = I.getOpcodeName();
    if (auto *Call = dyn_cast<CallBase>(&I))
      if (Function *Callee = Call->getCalledFunction()) {
        if (Callee->isIntrinsic()) {
          StringRef Name = Intrinsic::getBaseName(Callee->getIntrinsicID());
          R->Opcode = *Opcodes.insert(("call " + Name).str()).first;
        } else if (!Callee->isDeclaration()) {
          R->Callee = bodyOf(*Callee);
        }
      }
    R->IndirectCall = isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall();
    R->Conditional = I.isTerminator() && I.getNumSuccessors() > 1;
    return R;
  }

  void scan(Change &C) {
    Body &B = *C.Where;
    C.Old = std::move(B.Records);
    B.Records.clear();
    C.OldBindings = std::exchange(B.Bindings, {});
    C.OldFlow = std::exchange(B.Flow, {});
    if (!B.get())
      return;
    B.Name = B.get()->getName().str();
    for (BasicBlock &BB : *B.get()) {
      unsigned BlockId = idOf(BB);
      B.Flow.add(BB, BlockId);
      for (Instruction &I : BB) {
        forEachRecord(I, [&](const auto &Record) { B.Bindings.push_back(bindingOf(Record)); });
        if (isDebugIntrinsic(I))
          continue;
        Record *&R = Records[&I];
        if (!R)
          C.Added.push_back(R = track(I));
        R->Before = R->Now;
        R->Now.Block = BlockId;
        R->Now.Location = I.getDebugLoc().get();
        R->Owner = &B;
        R->Seen = Step;
        if (R->Now.Location != R->Before.Location) {
          hold(*R, lineOf(R->Now.Location));
          if (R->Born != Step && (R->Now.Held != R->Before.Held || !R->Now.Location))
            C.Relocated.push_back(R);
        }
        if (R->Born != Step && R->Before.Block != BlockId)
          C.Moved.push_back(R);
        B.Records.push_back(R);
      }
    }
  }

  void hold(Record &R, Line *L) {
    if (R.Now.Held)
      --R.Now.Held->Copies;
    if ((R.Now.Held = L))
      ++L->Copies;
  }
};

inline void Record::deleted() {
  Parent.forget(*this);
  CallbackVH::deleted();
}

} // namespace dlcov
