// Turns features as callers have them into the rows that weights apply to.
#pragma once

#include <span>

#include "sparse.hpp"

namespace lxc {

// Unchecked input of any magnitude. Without `indices` it is dense and row-major.
template <class Value>
struct RawRows {
  int64_t rows, cols;
  const int64_t* indptr;
  const int32_t* indices;
  const Value* data;

  int64_t begin(int64_t row) const { return indices ? indptr[row] : row * cols; }
};

// x' = (x - centres) * factors, its magnitude raised to the power, then unit length if asked.
// Either array may be empty.
struct Scaling {
  std::span<const double> centres, factors;
  double power;  // 1, 3/4 or 1/2
  bool unit_rows;
};

// Returns rows with sorted ids, repeats summed and zeros dropped. Throws DataError for an id out
// of range or a value that is not finite.
template <class Value>
Csr scale_rows(const RawRows<Value>& rows, const Scaling& scaling, const Runner& runner);

}  // namespace lxc
