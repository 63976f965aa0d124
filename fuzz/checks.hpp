// Properties that the fuzz targets share.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "sparse.hpp"

inline void require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "broken property: %s\n", property);
  std::abort();
}

inline void require_canonical(const lxc::Csr& matrix) {
  require(matrix.indptr.front() == 0, "offsets start at zero");
  require(matrix.indptr.back() == static_cast<int64_t>(matrix.indices.size()), "offsets end");
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    require(matrix.indptr[row] <= matrix.indptr[row + 1], "offsets rise");
    int64_t last = -1;
    for (int64_t at = matrix.indptr[row]; at < matrix.indptr[row + 1]; ++at) {
      require(last < matrix.indices[at] && matrix.indices[at] < matrix.cols, "ids rise, in range");
      last = matrix.indices[at];
    }
  }
  for (float value : matrix.data) require(std::isfinite(value), "values are finite");
}
