// Finds the best labels of a row with very many postings, in a model with very many labels. It
// reads only the postings that add most, and gives exact scores to the labels that lead by those.
// A label that owes its score to many small weights can be missed.
#pragma once

#include "selection.hpp"
#include "small_map.hpp"

namespace lxc {

class BudgetSearch {
 public:
  // The labels that a search gives, whatever k is, so that a row's tags do not depend on k.
  static constexpr int64_t kFound = 32;

  // Whether a call's rows may be searched so.
  static bool suits(const Contest& contest);

  // Fills `best` with kFound labels in order, whatever the threshold, unless the row should be
  // read in full. `runs` are its postings.
  bool search(const Contest& contest, const CsrView& X, int64_t row, std::span<const Run> runs,
              std::vector<Ranked>& best);
  // Writes the exact scores of some places, for the row that was last searched.
  void score(const WeightIndex& index, std::span<const int32_t> places, float* scores);

 private:
  void read_heaviest(const WeightIndex& index, std::span<const Run> runs);
  void choose_pool(const Contest& contest);
  void learn_row(const CsrView& X, int64_t row);

  std::vector<Run> unread_;
  std::vector<float> gains_;  // of each run's next posting
  std::vector<int32_t> due_;
  Aligned<float> sums_;  // by place, and zero between rows
  Survivors pool_;
  Sorter sorter_;

  const float* values_ = nullptr;
  SmallMap offsets_;            // of the row's features among its values
  std::vector<uint8_t> marks_;  // by a feature's last bits: whether the row may have it
  std::vector<uint32_t> matches_;
};

}  // namespace lxc
