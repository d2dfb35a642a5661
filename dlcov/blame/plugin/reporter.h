// Writes what the tracker saw, one JSON object a line. It judges nothing: events.py defines the
// objects, and drops.py reads them.

#pragma once

#include "arrivals.h"
#include "tracker.h"
#include "variables.h"

#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Support/JSON.h"

namespace dlcov {

class Reporter {
public:
  const Module *M = nullptr;
  unsigned Run = 0;            // of the pass that the following changes belong to
  std::string WatchedVariable; // its records are reported after each pass, around the watched line

  Reporter(Tracker &T, StringRef Path, unsigned Watched)
      : T(T), Out(Path, Error), Watched(Watched) {}

  void flush() { Out.flush(); }

  // Name the pass that the following changes belong to.
  void announce(StringRef Name, bool BackEnd) {
    Pass = Name.str();
    if (Announced.insert(Pass).second)
      event("pass", [&] {
        J->attribute("name", Pass);
        J->attribute("back_end", BackEnd);
      });
  }

  void writeSkipped(StringRef Name) {
    event("skipped", [&] { J->attribute("name", Name); });
    flush();
  }

  void writeCaptured(unsigned Captured, StringRef Option, StringRef Path) {
    event("captured", [&] {
      J->attribute("run", Captured);
      J->attribute("option", Option);
      J->attribute("path", toHex(Path));
    });
    flush();
  }

  // Compare the queued functions, and report what they lost.
  void settle() {
    std::vector<Change> Changes = T.step();
    if (!Pass.empty()) {
      for (Change &C : Changes) {
        report(C, Changes);
        reportArrivals(C);
      }
      reportVariables(Changes);
    }
    for (Change &C : Changes) {
      for (Record *R : C.Old)
        R->Replacement = nullptr;
      if (Watched)
        keepText(*C.Where);
      if (!WatchedVariable.empty() && C.Where->get())
        reportFlow(*C.Where);
    }
  }

  // Report every line of a function.
  void writeState(StringRef Kind, Body &B) {
    std::map<std::tuple<unsigned, unsigned, StringRef>, std::set<StringRef>> Held;
    for (Record *R : B.Records)
      if (Line *L = R->Now.Held)
        Held[{L->File, L->Number, nameOf(*R->Now.Location->getScope())}].insert(R->Opcode);
    event(Kind, [&] {
      J->attribute("function", B.Name);
      J->attributeArray("lines", [&] {
        for (auto &Entry : Held)
          J->array([&] {
            J->value(std::get<0>(Entry.first));
            J->value(std::get<1>(Entry.first));
            J->value(std::get<2>(Entry.first));
            J->value(json::Array(Entry.second));
          });
      });
      J->attributeArray("watched", [&] {
        for (Record *R : B.Records)
          if (isWatched(R->Now.Held))
            J->object([&] {
              writeInstruction(*R, R->Now);
              J->attribute("text", R->Text);
            });
      });
    });
  }

private:
  Tracker &T;
  std::error_code Error;
  raw_fd_ostream Out;
  json::OStream *J = nullptr;
  unsigned Watched, FilesWritten = 0;
  std::string Pass;
  std::set<std::string> Announced;

  void event(StringRef Kind, function_ref<void()> Fields) {
    while (FilesWritten < T.AllFiles.size()) {
      const DIFile *File = T.AllFiles[FilesWritten++];
      // In hex, since a path need not be UTF-8.
      writeObject("file", [&] {
        J->attribute("directory", toHex(File->getDirectory()));
        J->attribute("name", toHex(File->getFilename()));
      });
    }
    writeObject(Kind, Fields);
  }

  void writeObject(StringRef Kind, function_ref<void()> Fields) {
    json::OStream Stream(Out);
    J = &Stream;
    Stream.object([&] {
      Stream.attribute("type", Kind);
      Fields();
    });
    Out << '\n';
  }

  bool isWatched(const Line *L) const { return L && L->Number == Watched; }

  std::string textOf(const Instruction &I, ModuleSlotTracker &Slots) {
    std::string Text;
    raw_string_ostream Stream(Text);
    I.print(Stream, Slots);
    return Stream.str();
  }

  // An instruction cannot be printed once it is deleted.
  void keepText(Body &B) {
    ModuleSlotTracker Slots(M, false);
    for (Record *R : B.Records)
      if (isWatched(R->Now.Held))
        R->Text = textOf(*R->get(), Slots);
  }

  // The instructions, as they were before the pass, of the functions that it inlined here: those
  // that were called, directly or through one another. One that gained a call here may have been
  // inlined at another call, and counts only with Maybe.
  std::vector<Record *> inlinedInto(const Change &C, const std::vector<Change> &Changes,
                                    bool Maybe) {
    SmallPtrSet<Body *, 8> Seen{C.Where};
    std::vector<Body *> Work;
    for (Record *R : C.Removed)
      if (R->Callee && Seen.insert(R->Callee).second)
        Work.push_back(R->Callee);
    for (Record *R : C.Added)
      if (!Maybe)
        Seen.insert(R->Callee);
    std::vector<Record *> Found;
    while (!Work.empty()) {
      Body *Callee = Work.back();
      Work.pop_back();
      auto Changed = find_if(Changes, [&](const Change &Other) { return Other.Where == Callee; });
      for (Record *R : Changed == Changes.end() ? Callee->Records : Changed->Old) {
        Found.push_back(R);
        if (R->Callee && Seen.insert(R->Callee).second)
          Work.push_back(R->Callee);
      }
    }
    return Found;
  }

  using Shape = std::tuple<StringRef, Type *, bool>;
  static Shape shapeOf(const Record &R) { return {R.Opcode, R.Result, R.Conditional}; }

  static bool needsLocation(const Instruction &I) {
    return !isa<PHINode>(I) && !isa<AllocaInst>(I);
  }

  bool isThinned(const Change &C) const {
    std::set<unsigned> Before, After;
    for (Record *R : C.Old)
      if (isWatched(T.formerPlace(*R).Held))
        Before.insert(T.formerPlace(*R).Block);
    for (Record *R : C.Where->Records)
      if (isWatched(R->Now.Held))
        After.insert(R->Now.Block);
    return !After.empty() && After.size() < Before.size();
  }

  void report(Change &C, const std::vector<Change> &Changes) {
    std::vector<Record *> Bare, Inlined;
    for (auto *Group : {&C.Added, &C.Relocated})
      for (Record *R : *Group)
        if (!R->Now.Location && needsLocation(*R->get()))
          Bare.push_back(R);
    std::vector<Record *> Left; // they held a line, and no longer do
    for (auto *Group : {&C.Removed, &C.Relocated})
      for (Record *R : *Group)
        if (Line *L = R->Before.Held)
          if (!Bare.empty() || L->Copies == 0 || isWatched(L))
            Left.push_back(R);
    if (Left.empty() && Bare.empty())
      return;

    // A copy of an instruction that had no location is no new drop.
    std::set<Shape> HadNone;
    bool UnknownCallee = false; // a call through a pointer may have been inlined
    if (!Bare.empty()) {
      std::vector<Record *> MaybeInlined;
      if (StringRef(Pass).contains("Inlin")) {
        Inlined = inlinedInto(C, Changes, false);
        MaybeInlined = inlinedInto(C, Changes, true);
        for (auto *Group : {&C.Removed, &MaybeInlined})
          UnknownCallee |= any_of(*Group, [](Record *R) { return R->IndirectCall; });
      }
      for (Record *R : MaybeInlined)
        if (R->Conditional && !T.formerPlace(*R).Location)
          HadNone.insert({"br", R->Result, false}); // a copy of it may be folded
      for (auto *Group : {&C.Old, &MaybeInlined})
        for (Record *R : *Group)
          if (!T.formerPlace(*R).Location)
            HadNone.insert(shapeOf(*R));
      T.setAnchors(C.Old, &Record::Before);
      T.setAnchors(C.Where->Records, &Record::Now);
    }
    std::set<StringRef> Unmatched;
    for (Record *R : Bare)
      if (R->Born == T.Step && !HadNone.count(shapeOf(*R)))
        Unmatched.insert(R->Opcode);
    DenseMap<const Value *, SmallVector<Record *, 2>> Absorbed = absorbedIn(C);

    std::optional<Paths> Before;
    ModuleSlotTracker Slots(M, false);
    event("change", [&] {
      J->attribute("pass", Pass);
      J->attribute("function", C.Where->Name);
      J->attribute("run", Run);
      if (C.Where->Records.size() <= 1 && C.Old.size() > 1 && !survives(*C.Where))
        J->attribute("discarded", true);
      if (Watched && isThinned(C))
        J->attribute("thinned", true);
      J->attributeArray("left", [&] {
        for (Record *R : Left)
          J->object([&] { writeLeft(*R, Absorbed.count(R->get()), Slots); });
      });
      J->attributeArray("bare", [&] {
        for (Record *R : Bare)
          J->object([&] {
            writeBare(*R, Absorbed.lookup(R->get()));
            if (UnknownCallee || HadNone.count(shapeOf(*R)))
              J->attribute("twin", true);
            if (R->Born == T.Step && (R->get()->isTerminator() || isa<SelectInst>(R->get())))
              writeBranchesAround(*R, Before ? *Before : Before.emplace(C.OldFlow, C.Where->Flow));
          });
      });
      J->attributeArray("lineless", [&] {
        for (Record *R : C.Removed)
          if (!Bare.empty() && !R->Before.Held && R->Opcode != "phi")
            J->object([&] { writeInstruction(*R, R->Before); });
      });
      J->attributeArray("moved", [&] {
        for (Record *R : C.Old)
          if (!Bare.empty() && R->Conditional && R->Now.Held && R->Now.Block != R->Before.Block)
            J->object([&] { writeInstruction(*R, R->Before); });
      });
      J->attributeArray("uncopied", [&] { writeUncopied(C, Inlined, Unmatched); });
    });
  }

  void reportArrivals(const Change &C) {
    std::vector<Arrival> Found = Arrivals::of(T, C);
    if (Found.empty())
      return;
    DenseMap<const Value *, SmallVector<Record *, 2>> Absorbed = absorbedIn(C);
    erase_if(Found, [&](Arrival &A) {
      return A.When == LineRan::Earlier ||
             (A.When == LineRan::Later && !Absorbed.count(A.What->get()));
    });
    for (const Arrival &A : Found)
      event("arrival", [&] {
        Record &R = *A.What;
        J->attribute("pass", Pass);
        J->attribute("function", C.Where->Name);
        J->attribute("run", Run);
        J->attribute("will_run", A.When == LineRan::Later);
        J->attributeObject("instruction", [&] {
          writeInstruction(R, R.Now);
          writeText(R);
        });
        writeOrigins(R, Absorbed.lookup(R.get()));
      });
  }

  void reportVariables(const std::vector<Change> &Changes) {
    for (const LostVariable &Lost : VariableLosses::of(Changes)) {
      const Line *Where = T.lineOf(Lost.Where);
      if (Where && !Lost.Variable->getName().empty() && hasData(Lost.Variable->getType()))
        event("variable", [&] {
          J->attribute("pass", Pass);
          J->attribute("function", nameOf(*Lost.Variable->getScope()));
          J->attribute("name", Lost.Variable->getName());
          writeLine("line", Where);
        });
    }
  }

  void reportFlow(Body &B) {
    json::Array Blocks = FlowWriter(T, *B.get(), WatchedVariable, Watched).blocks();
    std::string Text;
    if (!Blocks.empty())
      raw_string_ostream(Text) << json::Value(std::move(Blocks));
    if (std::exchange(B.WatchedFlow, Text) != Text && !Text.empty())
      event("flow", [&] {
        J->attribute("pass", Pass);
        J->attribute("function", B.Name);
        J->attributeBegin("blocks");
        J->rawValue(Text);
        J->attributeEnd();
      });
  }

  static StringRef nameOf(const DILocalScope &Scope) {
    const DISubprogram *Source = Scope.getSubprogram();
    return Source->getLinkageName().empty() ? Source->getName() : Source->getLinkageName();
  }

  // By each value, the instructions whose uses it took over.
  static DenseMap<const Value *, SmallVector<Record *, 2>> absorbedIn(const Change &C) {
    DenseMap<const Value *, SmallVector<Record *, 2>> Absorbed;
    for (Record *R : C.Old)
      if (R->Replacement)
        Absorbed[R->Replacement].push_back(R);
    return Absorbed;
  }

  void writeText(const Record &R) {
    if (!Watched)
      return;
    ModuleSlotTracker Slots(M, false);
    J->attribute("text", textOf(*R.get(), Slots));
  }

  void writeOrigins(const Record &R, ArrayRef<Record *> Absorbed) {
    if (R.Born != T.Step)
      J->attributeObject("was", [&] { writeInstruction(R, R.Before); });
    J->attributeArray("replaces", [&] {
      for (Record *Old : Absorbed)
        J->object([&] { writeInstruction(*Old, Old->Before); });
    });
  }

  bool survives(const Body &B) const {
    return !B.Records.empty() && !isa<UnreachableInst>(B.Records.front()->get());
  }

  void writeLine(StringRef Key, const Line *L) {
    if (L)
      J->attributeArray(Key, [&] {
        J->value(L->File);
        J->value(L->Number);
      });
  }

  void writeInstruction(const Record &R, const Place &P) {
    J->attribute("id", R.Id);
    J->attribute("opcode", R.Opcode);
    J->attribute("block", P.Block);
    J->attribute("anchor", P.Anchor);
    writeLine("line", P.Held);
    if (P.Location && !P.Held)
      J->attribute("line_zero", true);
    if (R.Born == T.Step)
      J->attribute("new", true);
    if (R.Conditional)
      J->attribute("conditional", true);
  }

  void writeLeft(Record &R, bool Absorbed, ModuleSlotTracker &Slots) {
    writeInstruction(R, R.Before);
    if (R.Before.Held->Copies == 0)
      J->attribute("last", true);
    bool Watch = isWatched(R.Before.Held);
    if (Record *Heir = R.Seen == T.Step ? &R : T.recordOf(R.Replacement))
      J->attributeObject("heir", [&] {
        writeInstruction(*Heir, Heir->Now);
        if (Watch)
          J->attribute("text", textOf(*Heir->get(), Slots));
      });
    if (Absorbed && R.get())
      J->attribute("absorbed", true);
    if (!Watch)
      return;
    J->attribute("text", R.Text);
    if (const DILocation *Call = R.Before.Location->getInlinedAt())
      J->attribute("inlined_at", (Call->getFilename() + ":" + Twine(Call->getLine())).str());
  }

  void writeBare(Record &R, ArrayRef<Record *> Absorbed) {
    Instruction &I = *R.get();
    writeInstruction(R, R.Now);
    writeText(R);
    writeOrigins(R, Absorbed);
    J->attributeArray("users", [&] {
      unsigned Room = 8;
      for (const User *U : I.users())
        if (Record *Other = T.recordOf(U); Other && Room && Room--)
          J->object([&] { writeInstruction(*Other, Other->Now); });
    });
    writeLine("sibling", siblingOf(R));
    if (R.Born == T.Step && !I.isTerminator() &&
        (originalOf(I, MostCopiedOperands) || isVariantOfAnother(I)))
      J->attribute("copied", true);
    for (Instruction *Next = I.getNextNode(); Next; Next = Next->getNextNode())
      if (Record *Other = T.recordOf(Next); Other && Other->Born != T.Step) {
        if (!Other->Before.Location)
          J->attribute("lineless_anchor", true);
        break;
      }
    for (Instruction *Next = I.getNextNode(); Next; Next = Next->getNextNode())
      if (Record *Other = T.recordOf(Next); Other && Other->Now.Held)
        return writeLine("next", Other->Now.Held);
  }

  // Say which of the terminators that the pass may have merged or threaded had no location.
  void writeBranchesAround(const Record &R, const Paths &Before) {
    bool Folded = false, Follows = false;
    for (const Graph::Node *Node : Before.downstreamOf(R.Now.Block)) {
      Folded |= !Node->EndsLocated && (Node->Id == R.Now.Block || !Before.remains(Node->Id));
      Follows |= !Node->EndsLocated && Node->Branches;
    }
    J->attribute("folds_lineless", Folded);
    J->attribute("before_lineless", Follows);
  }

  // The instruction in another block of which a new one is a clone, as are its new operands.
  static constexpr unsigned MostCopiedOperands = 3;
  const Value *originalOf(const Instruction &Copy, unsigned Depth) const {
    SmallVector<const Value *, 4> Operands;
    for (const Value *Operand : Copy.operands()) {
      Record *R = T.recordOf(Operand);
      bool IsNew = R && R->Born == T.Step && Depth > 0;
      const Value *Original = IsNew ? originalOf(*R->get(), Depth - 1) : nullptr;
      Operands.push_back(Original ? Original : Operand);
    }
    auto Shared = find_if(Operands, [](const Value *V) { return isa<Instruction, Argument>(V); });
    if (Shared != Operands.end())
      for (const User *U : (*Shared)->users())
        if (Record *Other = T.recordOf(U); Other && Other->Born != T.Step)
          if (Other->get()->getParent() != Copy.getParent() &&
              Other->get()->isSameOperationAs(&Copy) && equal(U->operand_values(), Operands))
            return U;
    return nullptr;
  }

  // Tell whether the pass gave a new operand both to this and to a located instruction elsewhere
  // that does the same, as when an accumulator's step is repeated ahead of each return.
  bool isVariantOfAnother(const Instruction &Copy) const {
    for (const Value *Operand : Copy.operands())
      if (Record *Shared = T.recordOf(Operand); Shared && Shared->Born == T.Step)
        for (const User *U : Operand->users())
          if (Record *Other = T.recordOf(U); Other && Other->Born != T.Step && Other->Now.Held)
            if (Other->get()->getParent() != Copy.getParent() &&
                Other->get()->isSameOperationAs(&Copy))
              return true;
    return false;
  }

  // The line of an instruction of the same kind on the same operand.
  const Line *siblingOf(const Record &R) const {
    for (const Value *Operand : R.get()->operands())
      if (isa<Instruction>(Operand) || isa<Argument>(Operand))
        for (const User *U : Operand->users())
          if (Record *Other = T.recordOf(U); Other && Other->Opcode == R.Opcode && Other->Now.Held)
            return Other->Now.Held;
    return nullptr;
  }

  // Located instructions of the inlined functions that have no located copy in the caller.
  void writeUncopied(const Change &C, const std::vector<Record *> &Inlined,
                     const std::set<StringRef> &Opcodes) {
    if (Opcodes.empty())
      return;
    std::set<std::tuple<StringRef, bool, Line *>> Copied;
    for (Record *R : C.Added)
      Copied.insert({R->Opcode, R->Conditional, R->Now.Held});
    for (Record *R : Inlined) {
      const Place &P = T.formerPlace(*R);
      if (P.Held && Opcodes.count(R->Opcode) && !Copied.count({R->Opcode, R->Conditional, P.Held}))
        J->object([&] { writeInstruction(*R, P); });
    }
  }
};

} // namespace dlcov
