// An LLVM pass plugin that reports what each pass does to source locations.
//
//   DLCOV_PROBE_OUTPUT       the file to write
//   DLCOV_PROBE_EACH_MODULE  if set, follow every pipeline, and write to OUTPUT.0, OUTPUT.1, ...
//   DLCOV_PROBE_LINE         a line number whose instructions are reported with their text
//   DLCOV_PROBE_VARIABLE     a variable whose records are reported around that line
//   DLCOV_PROBE_BACK_END     if set, follow the IR passes of code generation too
//   DLCOV_PROBE_SKIP         the passes not to run, one name a line
//   DLCOV_PROBE_CAPTURE      the runs of passes before which to save the module, one number a line

#include "reporter.h"

#include "llvm/ADT/Any.h"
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

#include <atomic>
#include <cstdlib>

using namespace dlcov;

namespace {

std::string setting(const char *Name) {
  const char *Value = std::getenv(Name);
  return Value ? Value : "";
}

// LLVM 22 and older hand a callback its unit of IR in an Any, and later versions in an IRUnitRef.
template <typename Unit> const Unit *unitAs(const Any &IR) {
  const Unit *const *Held = any_cast<const Unit *>(&IR);
  return Held ? *Held : nullptr;
}
template <typename Unit, typename Reference> const Unit *unitAs(const Reference &IR) {
  return dyn_cast<Unit>(IR);
}

// Stands for the passes of code generation that do not announce themselves.
constexpr StringLiteral Unnamed = "code generation";

class Probe {
public:
  Probe(PassInstrumentationCallbacks &Callbacks, std::string Output)
      : Callbacks(Callbacks), Output(Output),
        R(T, Output, std::atoi(setting("DLCOV_PROBE_LINE").c_str())) {
    R.WatchedVariable = setting("DLCOV_PROBE_VARIABLE");
  }

  bool shouldRun(StringRef Pass) {
    if (!StringRef(Skipped).contains(("\n" + Pass + "\n").str()))
      return true;
    R.writeSkipped(Pass);
    return false;
  }

  template <typename Reference> void beforePass(StringRef Pass, const Reference &IR) {
    if (!Stack.empty())
      Stack.back().Nests = true;
    Stack.push_back({++Runs});
    for (const Function *F : functionsOf(IR))
      Stack.back().Unit.push_back(T.bodyOf(*F));
    if (R.M && !std::exchange(Started, true)) {
      queueNewFunctions();
      R.settle();
      writeStates("front_end");
    }
    if (R.M && Captures.size() > 2 && StringRef(Captures).contains("\n" + utostr(Runs) + "\n"))
      capture(Pass);
  }

  // IR is null after a pass that invalidated its unit.
  template <typename Reference> void afterPass(StringRef Pass, const Reference *IR, bool Changed) {
    Running Done = std::move(Stack.back());
    Stack.pop_back();
    // A pass that ran others is a manager or an adaptor. What it deletes, they found dead.
    if (!Done.Nests) {
      R.announce(Pass, false);
      R.Run = Done.Number;
    }
    if (!Done.Nests && Changed) {
      for (Body *B : Done.Unit)
        T.queue(B);
      if (IR)
        for (const Function *F : functionsOf(*IR))
          T.queue(T.bodyOf(*F));
      queueNewFunctions();
    }
    // A pass that only removes debug records may say that it changed nothing.
    for (Body *B : Done.Unit)
      if (!Done.Nests && !B->WatchedFlow.empty())
        T.queue(B);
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
    unsigned Number;
    std::vector<Body *> Unit;
    bool Nests = false;
  };

  PassInstrumentationCallbacks &Callbacks; // gone once the pipeline has ended
  std::string Output;
  Tracker T;
  Reporter R;
  std::string Captures = "\n" + setting("DLCOV_PROBE_CAPTURE") + "\n";
  std::string Skipped = "\n" + setting("DLCOV_PROBE_SKIP") + "\n";
  bool FollowsBackEnd = !setting("DLCOV_PROBE_BACK_END").empty(), Started = false;
  std::vector<Running> Stack;
  unsigned Symbols = 0, Runs = 0;
  Body *Current = nullptr; // the function in the back end, until its instructions are selected

  void capture(StringRef Pass) {
    std::string Path = Output + "." + utostr(Runs) + ".ll";
    std::error_code Error;
    raw_fd_ostream File(Path, Error);
    if (Error)
      return;
    R.M->print(File, nullptr);
    R.writeCaptured(Runs, Callbacks.getPassNameForClassName(Pass), Path);
  }

  void writeStates(StringRef Kind) {
    for (Body &B : T.AllBodies)
      if (!B.Records.empty())
        R.writeState(Kind, B);
    R.flush();
  }

  template <typename Reference> std::vector<const Function *> functionsOf(const Reference &IR) {
    std::vector<const Function *> Found;
    if (auto *Whole = unitAs<Module>(IR)) {
      R.M = Whole;
      for (const Function &F : *R.M)
        if (!F.isDeclaration())
          Found.push_back(&F);
    } else if (auto *F = unitAs<Function>(IR)) {
      Found.push_back(F);
    } else if (auto *SCC = unitAs<LazyCallGraph::SCC>(IR)) {
      for (const LazyCallGraph::Node &Node : *SCC)
        Found.push_back(&Node.getFunction());
    } else if (auto *L = unitAs<Loop>(IR)) {
      Found.push_back(L->getHeader()->getParent());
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
  static std::atomic<unsigned> Pipelines = 0;
  PassInstrumentationCallbacks *Callbacks = Builder.getPassInstrumentationCallbacks();
  std::string Output = setting("DLCOV_PROBE_OUTPUT");
  if (!Callbacks || Output.empty())
    return;
  unsigned Number = Pipelines++;
  if (!setting("DLCOV_PROBE_EACH_MODULE").empty())
    Output += "." + utostr(Number);
  else if (Number > 0)
    return;
  // No callback marks the end of the pipeline, but the callbacks are destroyed there. The probe
  // itself lives on, since its handles do.
  std::shared_ptr<Probe> P(new Probe(*Callbacks, Output), [](Probe *Done) { Done->afterPipeline(); });
  Callbacks->registerShouldRunOptionalPassCallback(
      [P](StringRef Pass, const auto &) { return P->shouldRun(Pass); });
  Callbacks->registerBeforeNonSkippedPassCallback(
      [P](StringRef Pass, const auto &IR) { P->beforePass(Pass, IR); });
  Callbacks->registerAfterPassCallback(
      [P](StringRef Pass, const auto &IR, const PreservedAnalyses &Kept) {
        P->afterPass(Pass, &IR, !Kept.areAllPreserved());
      });
  Callbacks->registerAfterPassInvalidatedCallback(
      [P](StringRef Pass, const PreservedAnalyses &) { P->afterPass<Any>(Pass, nullptr, true); });
}

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "dlcov", "1", attach};
}
