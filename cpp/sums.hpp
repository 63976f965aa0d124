// Adds up every label's weights on the features of a tile of rows.
#pragma once

#include "weight_index.hpp"

namespace lxc {

// Sparse features, then `width` dense ones (rows x width), which come from landmark models.
struct ScorerInput {
  CsrView sparse;
  const float* dense = nullptr;
  int64_t width = 0;
};

// How many rows should share one reading of the panels.
int64_t tile_rows(const WeightIndex& index);

// A sum is the panel's part, then each posting in the order of the row's features.
class Tile {
 public:
  // Looks up the features of the rows [begin, end), and multiplies them with the panels.
  void load(const WeightIndex& index, const ScorerInput& input, int64_t begin, int64_t end);
  // Of a row within the tile.
  std::span<const Run> runs(int64_t row) const {
    return {runs_.data() + run_starts_[row], runs_.data() + run_starts_[row + 1]};
  }
  // Adds a row's postings, and returns its sums by place. The caller must reset them to zero.
  float* sums(const WeightIndex& index, int64_t row);

 private:
  void multiply(const WeightIndex& index, int64_t rows);

  Aligned<float> sums_, groups_, decoded_;
  std::vector<Run> runs_;
  std::vector<size_t> run_starts_;
  Csr wide_;
};

}  // namespace lxc
