// A function's control flow at one moment, which can still be asked about after a pass changed it.

#pragma once

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"

#include <vector>

namespace dlcov {

using namespace llvm;

// Taken after every pass, so it only copies pointers. They are compared, and never followed.
struct Graph {
  struct Node {
    unsigned Id;
    const BasicBlock *Address;
    const Value *Condition; // of its branch or switch
    bool IsExit, Branches, EndsLocated;
  };
  std::vector<Node> Nodes; // the entry first
  std::vector<std::pair<unsigned, const BasicBlock *>> Edges;

  void add(const BasicBlock &BB, unsigned Id) {
    for (const BasicBlock *Next : successors(&BB))
      Edges.push_back({Nodes.size(), Next});
    // `unreachable` ends a run only after a call that does not return.
    bool IsExit = succ_empty(&BB) && (!isa<UnreachableInst>(BB.back()) || BB.size() > 1);
    bool Branches = succ_size(&BB) > 1;
    const Value *Condition = Branches && !isa<CallBase>(BB.back()) ? BB.back().getOperand(0) : nullptr;
    Nodes.push_back({Id, &BB, Condition, IsExit, Branches, bool(BB.back().getDebugLoc())});
  }
};

// Answers questions about the paths that a function had before a pass. Blocks go by their ids.
class Paths {
public:
  Paths(const Graph &G, const Graph &After)
      : G(G), Forward(G.Nodes.size()), Backward(G.Nodes.size()), Ends(G.Nodes.size()) {
    for (const Graph::Node &Node : After.Nodes)
      Remaining.insert(Node.Id);
    DenseMap<const BasicBlock *, unsigned> ByAddress;
    for (unsigned Index = 0; Index < G.Nodes.size(); ++Index)
      ByAddress[G.Nodes[Index].Address] = ById[G.Nodes[Index].Id] = Index;
    for (auto [From, To] : G.Edges) {
      Forward[From].push_back(ByAddress[To]);
      Backward[ByAddress[To]].push_back(From);
    }
    findEnds();
  }

  bool has(unsigned Block) const { return ById.count(Block); }
  bool remains(unsigned Block) const { return Remaining.contains(Block); }
  bool hadEdge(unsigned From, unsigned To) const {
    return has(From) && has(To) && is_contained(Forward[ById.lookup(From)], ById.lookup(To));
  }

  // Tell whether the pass removed a block that led to this one, and that this one did not lead to.
  bool lostPredecessor(unsigned Block) const {
    return any_of(Backward[ById.lookup(Block)], [&](unsigned Index) {
      return !remains(G.Nodes[Index].Id) && !hadEdge(Block, G.Nodes[Index].Id);
    });
  }

  // Return a block, the removed blocks that followed it, and the remaining ones that followed
  // those. The pass joined the removed ones to it, bypassed them, or found them dead.
  SmallVector<const Graph::Node *> downstreamOf(unsigned Block) const {
    SmallVector<const Graph::Node *> Found;
    SmallSetVector<unsigned, 16> Work;
    if (has(Block))
      Work.insert(ById.lookup(Block));
    for (unsigned Next = 0; Next < Work.size(); ++Next) {
      unsigned Index = Work[Next];
      Found.push_back(&G.Nodes[Index]);
      if (Next == 0 || !remains(Found.back()->Id))
        Work.insert(Forward[Index].begin(), Forward[Index].end());
    }
    return Found;
  }

  // Tell whether every run that came to the end of a block had met one of the others.
  bool alwaysAfter(unsigned Block, ArrayRef<unsigned> Others) const {
    return !reaches(Backward, {ById.lookup(Block)}, Others, [](unsigned At) { return At == 0; });
  }

  // Tell whether every run from a block met one of the others, before it ended or came back.
  bool alwaysBefore(unsigned Block, ArrayRef<unsigned> Others) const {
    unsigned Start = ById.lookup(Block);
    auto IsEnd = [&](unsigned At) { return Ends.test(At) || At == Start; };
    return is_contained(Others, Block) ||
           !(Ends.test(Start) || reaches(Forward, Forward[Start], Others, IsEnd));
  }

  // The same for a run that takes one edge. It may go round a loop that it enters there.
  bool alwaysBefore(unsigned From, unsigned To, ArrayRef<unsigned> Others) const {
    auto IsEnd = [&, Start = ById.lookup(From)](unsigned At) { return Ends.test(At) || At == Start; };
    return !reaches(Forward, {ById.lookup(To)}, Others, IsEnd);
  }

private:
  using Links = std::vector<SmallVector<unsigned, 2>>;
  const Graph &G;
  Links Forward, Backward;
  DenseSet<unsigned> Remaining;
  DenseMap<unsigned, unsigned> ById;
  BitVector Ends;

  // A run ends at an exit. In a loop that has none, as a server's, each round counts as a run.
  void findEnds() {
    SmallVector<unsigned> Exits;
    for (unsigned Index = 0; Index < G.Nodes.size(); ++Index)
      if (G.Nodes[Index].IsExit) {
        Ends.set(Index);
        Exits.push_back(Index);
      }
    BitVector Finite(G.Nodes.size()), Seen(G.Nodes.size()), Open(G.Nodes.size());
    reaches(Backward, Exits, {}, [&](unsigned At) { return Finite.set(At), false; });
    SmallVector<std::pair<unsigned, unsigned>> Stack; // a block, and its next successor
    if (!Finite.all())
      Stack.push_back({0, 0});
    while (!Stack.empty()) {
      auto [At, Next] = Stack.back();
      Seen.set(At);
      Open[At] = Next < Forward[At].size();
      if (!Open[At]) {
        Stack.pop_back();
        continue;
      }
      ++Stack.back().second;
      unsigned To = Forward[At][Next];
      if (Open[To] && !Finite[At])
        Ends.set(At);
      if (!Seen[To])
        Stack.push_back({To, 0});
    }
  }

  bool reaches(const Links &Next, ArrayRef<unsigned> Starts, ArrayRef<unsigned> Avoided,
               function_ref<bool(unsigned)> IsGoal) const {
    BitVector Closed(Next.size());
    for (unsigned Id : Avoided)
      Closed.set(ById.lookup(Id));
    for (SmallVector<unsigned, 32> Work(Starts.begin(), Starts.end()); !Work.empty();) {
      unsigned Index = Work.pop_back_val();
      if (Closed.test(Index))
        continue;
      if (IsGoal(Index))
        return true;
      Closed.set(Index);
      append_range(Work, Next[Index]);
    }
    return false;
  }
};

} // namespace dlcov
