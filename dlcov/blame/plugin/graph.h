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
    bool IsExit, Branches, EndsLocated;
  };
  std::vector<Node> Nodes; // the entry first
  std::vector<std::pair<unsigned, const BasicBlock *>> Edges;

  void add(const BasicBlock &BB, unsigned Id) {
    for (const BasicBlock *Next : successors(&BB))
      Edges.push_back({Nodes.size(), Next});
    // `unreachable` ends a run only after a call that does not return.
    bool IsExit = succ_empty(&BB) && (!isa<UnreachableInst>(BB.back()) || BB.size() > 1);
    Nodes.push_back({Id, &BB, IsExit, succ_size(&BB) > 1, bool(BB.back().getDebugLoc())});
  }
};

// Answers questions about the paths that a function had before a pass.
class Paths {
public:
  Paths(const Graph &G, const Graph &After)
      : G(G), Forward(G.Nodes.size()), Backward(G.Nodes.size()) {
    for (const Graph::Node &Node : After.Nodes)
      Remaining.insert(Node.Id);
    DenseMap<const BasicBlock *, unsigned> ByAddress;
    for (unsigned Index = 0; Index < G.Nodes.size(); ++Index) {
      ByAddress[G.Nodes[Index].Address] = ById[G.Nodes[Index].Id] = Index;
      if (G.Nodes[Index].IsExit)
        Exits.push_back(Index);
    }
    for (auto [From, To] : G.Edges) {
      Forward[From].push_back(ByAddress[To]);
      Backward[ByAddress[To]].push_back(From);
    }
  }

  bool has(unsigned Block) const { return ById.count(Block); }
  bool remains(unsigned Block) const { return Remaining.contains(Block); }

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

  // Tell whether every path from the entry to a block, or from it to an exit, meets one of these.
  bool alwaysAfter(unsigned Block, ArrayRef<unsigned> Others) const {
    return !reaches(Forward, {0}, Block, Others);
  }
  bool alwaysBefore(unsigned Block, ArrayRef<unsigned> Others) const {
    return !reaches(Backward, Exits, Block, Others);
  }

private:
  using Links = std::vector<SmallVector<unsigned, 2>>;
  const Graph &G;
  Links Forward, Backward;
  DenseSet<unsigned> Remaining;
  DenseMap<unsigned, unsigned> ById;
  std::vector<unsigned> Exits;

  bool reaches(const Links &Next, std::vector<unsigned> Work, unsigned Block,
               ArrayRef<unsigned> Avoided) const {
    BitVector Closed(Next.size());
    for (unsigned Id : Avoided)
      Closed.set(ById.lookup(Id));
    for (unsigned Goal = ById.lookup(Block); !Work.empty();) {
      unsigned Index = Work.back();
      Work.pop_back();
      if (Closed.test(Index))
        continue;
      if (Index == Goal)
        return true;
      Closed.set(Index);
      append_range(Work, Next[Index]);
    }
    return false;
  }
};

} // namespace dlcov
