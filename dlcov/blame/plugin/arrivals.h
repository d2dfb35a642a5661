// Finds the instructions that brought a line to a block which did not have it.

#pragma once

#include "tracker.h"

#include <optional>

namespace dlcov {

struct Arrival {
  Record *What;
  // Before the pass, every run through this block had passed that line, or went on to it.
  bool HasRun, WillRun;
};

inline bool makesCode(const Instruction &I) {
  return !isa<PHINode>(I) && !isa<AllocaInst>(I) && !I.isLifetimeStartOrEnd();
}

// A line in one inlined copy of its function. Each copy runs on its own.
using LineCopy = std::pair<unsigned, const DILocation *>;
inline LineCopy copyAt(const DILocation *Frame) { return {Frame->getLine(), Frame->getInlinedAt()}; }

// Add the blocks that held each of these lines before the pass, or held a call inlined there.
inline void findHolders(const Change &C, DenseMap<LineCopy, SmallVector<unsigned, 2>> &Holders) {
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

// Code is not moved out of a block that is gone: the blocks were joined, or a jump was threaded.
inline bool cameFromAnotherBlock(const Record &R, ArrayRef<unsigned> Holders, const Paths &Before) {
  if (R.Before.Block && R.Before.Block != R.Now.Block)
    return Before.remains(R.Before.Block);
  auto wasJoined = [&](const Graph::Node *Node) {
    return !Before.remains(Node->Id) && is_contained(Holders, Node->Id);
  };
  return any_of(Holders, [&](unsigned Block) { return Before.remains(Block); }) &&
         none_of(Before.downstreamOf(R.Now.Block), wasJoined);
}

inline std::vector<Arrival> arrivalsOf(const Change &C) {
  std::vector<Arrival> Found;
  DenseMap<LineCopy, SmallVector<unsigned, 2>> Holders;
  std::vector<Record *> Candidates;
  for (auto *Group : {&C.Added, &C.Moved, &C.Relocated})
    for (Record *R : *Group)
      if (R->Now.Held && makesCode(*R->get()) &&
          (Group != &C.Relocated || R->Now.Block == R->Before.Block)) {
        Candidates.push_back(R);
        Holders.try_emplace(copyAt(R->Now.Location));
      }
  if (Candidates.empty())
    return Found;
  findHolders(C, Holders);

  std::optional<Paths> Before;
  DenseMap<std::pair<LineCopy, unsigned>, std::pair<bool, bool>> Answers;
  for (Record *R : Candidates) {
    ArrayRef<unsigned> Blocks = Holders[copyAt(R->Now.Location)];
    if (Blocks.empty() || is_contained(Blocks, R->Now.Block))
      continue;
    if (!Before)
      Before.emplace(C.OldFlow, C.Where->Flow);
    // Nothing is known of a block that the pass made, but that a new entry runs as the old one did.
    bool IsEntry = R->Now.Block == C.Where->Flow.Nodes.front().Id;
    unsigned Through = IsEntry ? C.OldFlow.Nodes.front().Id : R->Now.Block;
    if (!Before->has(Through) || !cameFromAnotherBlock(*R, Blocks, *Before))
      continue;
    auto [Answer, IsNew] = Answers.try_emplace({copyAt(R->Now.Location), Through});
    if (IsNew)
      Answer->second = {Before->alwaysAfter(Through, Blocks), Before->alwaysBefore(Through, Blocks)};
    Found.push_back({R, Answer->second.first, Answer->second.second});
  }
  return Found;
}

} // namespace dlcov
