// An LLVM pass plugin that reports what each pass does to source locations.
//
//   DLCOV_PROBE_OUTPUT    the file to write
//   DLCOV_PROBE_LINE      a line number whose instructions are reported in full, with their text
//   DLCOV_PROBE_BACK_END  if set, follow the IR passes of code generation too
//   DLCOV_PROBE_SKIP      the passes not to run, one name a line

#include "reporter.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/Passes/PassBuilder.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <cstdlib>

using namespace dlcov;

namespace {

std::string setting(const char *Name) {
  const char *Value = std::getenv(Name);
  return Value ? Value : "";
}

// Stands for the passes of code generation that do not announce themselves.
constexpr StringLiteral Unnamed = "code generation";

class Probe {
public:
  bool shouldRun(StringRef Pass) {
    if (!StringRef(Skipped).contains(("\n" + Pass + "\n").str()))
      return true;
    R.writeSkipped(Pass);
    return false;
  }

  void beforePass(Any IR) {
    if (!Stack.empty())
      Stack.back().Nests = true;
    Stack.emplace_back();
    for (const Function *F : functionsOf(IR))
      Stack.back().Unit.push_back(T.bodyOf(*F));
    if (R.M && !std::exchange(Started, true)) {
      queueNewFunctions();
      R.settle();
      writeStates("front_end");
    }
  }

  // IR is null after a pass that invalidated its unit.
  void afterPass(StringRef Pass, Any *IR, bool Changed) {
    Running Done = std::move(Stack.back());
    Stack.pop_back();
    // A pass that ran others is a manager or an adaptor. What it deletes, they found dead.
    if (!Done.Nests)
      R.announce(Pass, false);
    if (!Done.Nests && Changed) {
      for (Body *B : Done.Unit)
        T.queue(B);
      if (IR)
        for (const Function *F : functionsOf(*IR))
          T.queue(T.bodyOf(*F));
      queueNewFunctions();
    }
    R.settle();
  }

  void afterPipeline();

  // The legacy pass manager only says when an optional pass is about to run, so each call
  // settles the previous one.
  void beforeBackEndPass(StringRef Pass, StringRef Unit) {
    if (!FollowsBackEnd)
      return;
    auto [Kind, Name] = Unit.split("function (");
    Function *F = Kind.empty() ? R.M->getFunction(Name.drop_back()) : nullptr;
    // A loop pass does not name its function. The function pass after it does.
    if (F)
      Current = T.bodyOf(*F)->Selected ? nullptr : T.bodyOf(*F);
    if (F && !Current)
      return;
    T.queue(Current);
    R.settle();
    if (Current && (Pass.contains("Instruction Selection") || Pass.contains("isel"))) {
      Current->Selected = true;
      R.writeState("final", *std::exchange(Current, nullptr));
      Pass = Unnamed;
    }
    R.announce(Pass, true);
    R.flush();
  }

private:
  struct Running {
    std::vector<Body *> Unit;
    bool Nests = false;
  };

  Tracker T;
  Reporter R{T, setting("DLCOV_PROBE_OUTPUT"),
             unsigned(std::atoi(setting("DLCOV_PROBE_LINE").c_str()))};
  std::string Skipped = "\n" + setting("DLCOV_PROBE_SKIP") + "\n";
  bool FollowsBackEnd = !setting("DLCOV_PROBE_BACK_END").empty(), Started = false;
  std::vector<Running> Stack;
  unsigned Symbols = 0;
  Body *Current = nullptr; // the function in the back end, until its instructions are selected

  void writeStates(StringRef Kind) {
    for (Body &B : T.AllBodies)
      if (!B.Records.empty())
        R.writeState(Kind, B);
    R.flush();
  }

  std::vector<const Function *> functionsOf(Any &IR) {
    std::vector<const Function *> Found;
    if (auto *Whole = any_cast<const Module *>(&IR)) {
      R.M = *Whole;
      for (const Function &F : *R.M)
        if (!F.isDeclaration())
          Found.push_back(&F);
    } else if (auto *F = any_cast<const Function *>(&IR)) {
      Found.push_back(*F);
    } else if (auto *SCC = any_cast<const LazyCallGraph::SCC *>(&IR)) {
      for (const LazyCallGraph::Node &Node : **SCC)
        Found.push_back(&Node.getFunction());
    } else if (auto *L = any_cast<const Loop *>(&IR)) {
      Found.push_back((*L)->getHeader()->getParent());
    }
    return Found;
  }

  // Walking the module after every pass would be quadratic, so wait for its symbols to change.
  void queueNewFunctions() {
    unsigned Now = R.M->getValueSymbolTable().size();
    if (std::exchange(Symbols, Now) == Now)
      return;
    for (const Function &F : *R.M)
      if (!F.isDeclaration() && T.bodyOf(F)->Records.empty())
        T.queue(T.bodyOf(F));
  }
};

// Sees the optional passes of code generation, which have no instrumentation callbacks.
class Gate final : public OptPassGate {
public:
  Gate(Probe &P, OptPassGate &Next) : P(P), Next(Next) {}
  bool isEnabled() const override { return true; }

  // Which of the two is virtual depends on the version of LLVM.
  bool shouldRunPass(StringRef Pass, StringRef Unit) {
    return std::as_const(*this).Gate::shouldRunPass(Pass, Unit);
  }
  bool shouldRunPass(StringRef Pass, StringRef Unit) const {
    P.beforeBackEndPass(Pass, Unit);
    return (!Next.isEnabled() || Next.shouldRunPass(Pass, Unit)) && P.shouldRun(Pass);
  }

private:
  Probe &P;
  OptPassGate &Next;
};

void Probe::afterPipeline() {
  if (!Started)
    return;
  R.settle();
  writeStates("final");
  R.announce(Unnamed, true);
  if (FollowsBackEnd || Skipped.size() > 2) {
    LLVMContext &Context = R.M->getContext();
    Context.setOptPassGate(*new Gate(*this, Context.getOptPassGate()));
  }
}

void attach(PassBuilder &Builder) {
  static bool Attached = false;
  PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks();
  if (!Callbacks || setting("DLCOV_PROBE_OUTPUT").empty() || std::exchange(Attached, true))
    return;
  // No callback marks the end of the pipeline, but the callbacks are destroyed there. The probe
  // itself lives on, since its handles do.
  std::shared_ptr<Probe> P(new Probe, [](Probe *Done) { Done->afterPipeline(); });
  Callbacks->registerShouldRunOptionalPassCallback(
      [P](StringRef Pass, Any) { return P->shouldRun(Pass); });
  Callbacks->registerBeforeNonSkippedPassCallback([P](StringRef, Any IR) { P->beforePass(IR); });
  Callbacks->registerAfterPassCallback([P](StringRef Pass, Any IR, const PreservedAnalyses &Kept) {
    P->afterPass(Pass, &IR, !Kept.areAllPreserved());
  });
  Callbacks->registerAfterPassInvalidatedCallback(
      [P](StringRef Pass, const PreservedAnalyses &) { P->afterPass(Pass, nullptr, true); });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "dlcov", "1", attach};
}
