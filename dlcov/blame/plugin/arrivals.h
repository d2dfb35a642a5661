// Finds the instructions that brought a line to a block which did not have it.

#pragma once

#include "tracker.h"

#include <optional>

namespace dlcov {

// Before the pass, when did the runs that now come by an instruction meet its line?
enum class LineRan { Earlier, Later, MaybeNot };

struct Arrival {
  Record *What;
  LineRan When;
};

class Arrivals {
public:
  static std::vector<Arrival> of(const Tracker &T, const Change &C) { return Arrivals(T, C).find(); }

private:
  // A line in one inlined copy of its function. Each copy runs on its own.
  using LineCopy = std::pair<unsigned, const DILocation *>;
  using Blocks = ArrayRef<unsigned>;
  // How many selects after an instruction may stand for the branch that guarded it.
  static constexpr unsigned MostNestedSelects = 4;

  const Tracker &T;
  const Change &C;
  DenseMap<LineCopy, SmallVector<unsigned, 2>> Holders; // the blocks that had it before the pass
  DenseMap<const Record *, SmallVector<unsigned, MostNestedSelects>> FoldedBelow;
  DenseMap<unsigned, DenseSet<unsigned>> Swallowed;
  DenseMap<std::pair<LineCopy, unsigned>, LineRan> Answers;
  std::optional<Paths> Before;

  Arrivals(const Tracker &T, const Change &C) : T(T), C(C) {}

  static LineCopy copyAt(const DILocation *Frame) {
    return {Frame->getLine(), Frame->getInlinedAt()};
  }

  static bool makesCode(const Instruction &I) {
    return !isa<PHINode>(I) && !isa<AllocaInst>(I) && !I.isLifetimeStartOrEnd();
  }

  std::vector<Arrival> find() {
    std::vector<Record *> Candidates;
    for (auto *Group : {&C.Added, &C.Moved, &C.Relocated})
      for (Record *R : *Group)
        if (R->Now.Held && makesCode(*R->get()) &&
            (Group != &C.Relocated || R->Now.Block == R->Before.Block)) {
          Candidates.push_back(R);
          Holders.try_emplace(copyAt(R->Now.Location));
        }
    if (!Candidates.empty())
      findHolders();
    std::vector<Arrival> Found;
    for (Record *R : Candidates) {
      Blocks Had = Holders[copyAt(R->Now.Location)];
      if (Had.empty() || is_contained(Had, R->Now.Block))
        continue;
      if (!Before) {
        Before.emplace(C.OldFlow, C.Where->Flow);
        findFoldedBranches();
      }
      if (std::optional<LineRan> When = lineRanAt(*R, Had))
        Found.push_back({R, *When});
    }
    return Found;
  }

  // A block that held a call which was inlined at a line held that line.
  void findHolders() {
    SmallPtrSet<const DILocation *, 32> SeenInBlock;
    unsigned Block = 0;
    for (Record *R : C.Old) {
      if (std::exchange(Block, R->Before.Block) != R->Before.Block)
        SeenInBlock.clear();
      const DILocation *Frame = R->Before.Location;
      for (; Frame && SeenInBlock.insert(Frame).second; Frame = Frame->getInlinedAt())
        if (auto Entry = Holders.find(copyAt(Frame)); Entry != Holders.end())
          if (Entry->second.empty() || Entry->second.back() != Block)
            Entry->second.push_back(Block);
    }
  }

  // Note, for each instruction, the old blocks whose branch is now a select later in its block.
  void findFoldedBranches() {
    DenseMap<const Value *, unsigned> ByCondition;
    for (const Graph::Node &Node : C.OldFlow.Nodes)
      if (Node.Condition)
        ByCondition[Node.Condition] = Node.Id;
    SmallVector<unsigned, MostNestedSelects> Below;
    for (Record *R : reverse(C.Where->Records)) {
      if (R->get()->isTerminator())
        Below.clear();
      if (R->Born == T.Step && (R->Opcode == "select" || R->Opcode == "and" || R->Opcode == "or"))
        if (unsigned Block = ByCondition.lookup(R->get()->getOperand(0)))
          if (!is_contained(Below, Block)) {
            Below.insert(Below.begin(), Block);
            Below.truncate(std::min<size_t>(Below.size(), MostNestedSelects));
          }
      if (!Below.empty())
        FoldedBelow[R] = Below;
    }
  }

  // Give no answer where the old paths do not tell which runs now come by the instruction.
  std::optional<LineRan> lineRanAt(const Record &R, Blocks Had) {
    unsigned Block = R.Now.Block;
    // A new entry runs as the old one did.
    if (Block == C.Where->Flow.Nodes.front().Id && !Before->has(Block))
      Block = C.OldFlow.Nodes.front().Id;
    if (!Before->has(Block))
      return lineRanOnEdges(R, Had);
    if (!mayComeFromJoin(R, Had))
      return lineRanThrough(Block, R, Had);
    for (unsigned Branch : FoldedBelow.lookup(&R))
      if (swallowed(Branch, originsOf(R, Had)))
        return lineRanThrough(Branch, R, Had);
    return std::nullopt;
  }

  LineRan lineRanThrough(unsigned Block, const Record &R, Blocks Had) {
    auto [Answer, IsNew] = Answers.try_emplace({copyAt(R.Now.Location), Block});
    if (IsNew)
      Answer->second = Before->alwaysAfter(Block, Had)    ? LineRan::Earlier
                       : Before->alwaysBefore(Block, Had) ? LineRan::Later
                                                          : LineRan::MaybeNot;
    return Answer->second;
  }

  // Of the blocks that a pass makes, one that it puts on old edges runs as they did: a preheader,
  // or a common tail. Any other may be a copy, with tests of its own.
  std::optional<LineRan> lineRanOnEdges(const Record &R, Blocks Had) const {
    const BasicBlock *Block = R.get()->getParent(), *Next = Block->getSingleSuccessor();
    if (!Next || R.get()->isTerminator())
      return std::nullopt;
    LineRan Latest = LineRan::Earlier;
    for (const BasicBlock *Previous : predecessors(Block)) {
      unsigned From = T.blockOf(*Previous), To = T.blockOf(*Next);
      if (!Before->hadEdge(From, To) || !keptTerminator(*Previous) || wasThreaded(*Previous, Had))
        return std::nullopt;
      if (!Before->alwaysAfter(From, Had))
        Latest = std::max(Latest, Before->alwaysBefore(From, To, Had) ? LineRan::Later
                                                                      : LineRan::MaybeNot);
    }
    return Latest;
  }

  // A block that no longer leads to the line's old block may lead to a copy of that.
  bool wasThreaded(const BasicBlock &Block, Blocks Had) const {
    return any_of(Had, [&](unsigned Holder) {
      return Before->hadEdge(T.blockOf(Block), Holder) &&
             none_of(successors(&Block), [&](auto *Next) { return T.blockOf(*Next) == Holder; });
    });
  }

  // Joining two blocks moves no code, even if a test between them was found to be constant. A
  // block that begins and ends as it did was joined to none.
  bool mayComeFromJoin(const Record &R, Blocks Had) {
    const BasicBlock &Block = *R.get()->getParent();
    auto IsOld = [&](const BasicBlock *Previous) {
      return Previous == &Block || Before->hadEdge(T.blockOf(*Previous), R.Now.Block);
    };
    if (keptTerminator(Block) && all_of(predecessors(&Block), IsOld) &&
        !Before->lostPredecessor(R.Now.Block))
      return false;
    Blocks Origins = originsOf(R, Had);
    return none_of(Origins, [&](unsigned Origin) { return Before->remains(Origin); }) ||
           swallowed(R.Now.Block, Origins);
  }

  bool keptTerminator(const BasicBlock &Block) const {
    const Record *Last = T.recordOf(&Block.back());
    return Last->Before.Block == Last->Now.Block;
  }

  static Blocks originsOf(const Record &R, Blocks Had) {
    return R.Before.Block && R.Before.Block != R.Now.Block ? Blocks(R.Before.Block) : Had;
  }

  // Tell whether one of the origins followed a block, and is gone, as is all between them.
  bool swallowed(unsigned Block, Blocks Origins) {
    auto [Entry, IsNew] = Swallowed.try_emplace(Block);
    if (IsNew)
      for (const Graph::Node *Node : Before->downstreamOf(Block))
        if (Node->Id != Block && !Before->remains(Node->Id))
          Entry->second.insert(Node->Id);
    return any_of(Origins, [&Gone = Entry->second](unsigned Id) { return Gone.contains(Id); });
  }
};

} // namespace dlcov
