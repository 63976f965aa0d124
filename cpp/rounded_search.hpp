// Finds the best labels of dense rows from coded panels. Rows are rounded to 8 bits and multiplied
// in integers, which bounds each score. Only the labels that may be best get their exact one, so
// the result is that of the full product.
#pragma once

#include "selection.hpp"

namespace lxc {

class RoundedSearch {
 public:
  // Rows that share one reading of the codes.
  static constexpr int64_t kRows = 16 * kRowGroup;

  // Whether this machine, model and rows can be searched so, and would gain by it.
  static bool suits(const WeightIndex& index, const CsrView& X, int64_t k);

  // Screens the blocks [block, stop) for the rows [begin, end), at most kRows of them.
  void screen(const Contest& contest, const CsrView& X, int64_t begin, int64_t end, int64_t block,
              int64_t stop);
  // Fills `best` for one of the rows that were screened.
  void finish(const Contest& contest, const CsrView& X, int64_t row, std::vector<Ranked>& best);
  // Writes the exact scores of some places.
  void score(const WeightIndex& index, const CsrView& X, int64_t row,
             std::span<const int32_t> places, float* scores);

 private:
  struct Row {
    Survivors survivors;  // with upper bounds for scores
    float floor;
    int64_t crowd;  // the number of survivors at which the floor is raised again
  };
  void raise_floor(const Contest& contest, int64_t row);

  int64_t begin_ = 0;
  std::vector<Row> rows_;
  std::vector<RoundedRow> rounded_;
  Aligned<int8_t> levels_;
  Aligned<float> sums_;
  Aligned<uint8_t> gathered_;
  Sorter sorter_;
};

}  // namespace lxc
