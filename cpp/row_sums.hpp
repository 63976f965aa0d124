// One row of Y'X at a time, so that the product is never stored.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "sparse.hpp"

namespace lxc {

// A workspace for one thread. With an integer Sum it counts positive values; else it adds them.
template <class Sum>
class RowSums {
 public:
  // Sums the rows of `matrix` that row `label` of `by_label` lists, and calls visit(column, sum)
  // once for each sum that is not zero.
  template <class Visit>
  void each(const CsrView& matrix, const CsrView& by_label, int64_t label, Visit&& visit) {
    sums_.resize(matrix.cols);
    touched_.resize(matrix.cols);
    const int32_t* first = by_label.indices + by_label.begin(label);
    const int32_t* last = by_label.indices + by_label.end(label);
    int64_t entries = 0;
    for (const int32_t* row = first; row < last; ++row) entries += matrix.length(*row);

    // With more entries than columns, scanning every column is cheaper than listing those touched.
    const bool listed = entries < matrix.cols;
    const int64_t count = listed ? add<true>(matrix, first, last) : add<false>(matrix, first, last);
    for (int64_t at = 0; at < count; ++at) {
      const int32_t column = listed ? touched_[at] : static_cast<int32_t>(at);
      const Sum sum = sums_[column];
      sums_[column] = 0;
      if (sum != 0) visit(column, sum);
    }
  }

 private:
  template <bool kListed>
  int64_t add(const CsrView& matrix, const int32_t* first, const int32_t* last) {
    Sum* sums = sums_.data();
    int32_t* touched = touched_.data();
    int64_t count = kListed ? 0 : matrix.cols;
    for (const int32_t* row = first; row < last; ++row) {
      for (int64_t at = matrix.begin(*row), stop = matrix.end(*row); at < stop; ++at) {
        const int32_t column = matrix.indices[at];
        if constexpr (kListed) {
          touched[count] = column;
          count += sums[column] == 0;
        }
        if constexpr (std::is_integral_v<Sum>) {
          sums[column] += matrix.data[at] > 0;
        } else {
          sums[column] += matrix.data[at];
        }
      }
    }
    return count;
  }

  std::vector<Sum> sums_;
  std::vector<int32_t> touched_;
};

// Calls body(label, workspace) for every label, in parallel.
template <class Sum, class Body>
void for_each_label(const Runner& runner, int64_t labels, int64_t grain, Body&& body) {
  std::vector<RowSums<Sum>> workspaces(runner.threads);
  parallel_for(runner, labels, grain, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t label = begin; label < end; ++label) body(label, workspaces[thread]);
  });
}

}  // namespace lxc
