#include "prune.hpp"

#include <algorithm>
#include <cmath>

namespace lxc {

Peaks column_peaks(const CsrView& weights, int n, const Runner& runner) {
  std::vector<float> tops(weights.cols * n);  // each column's n largest, falling
  const Runner alone{1, runner.poll};
  parallel_for(alone, weights.nnz(), 1 << 20, [&](int64_t begin, int64_t end, int) {
    for (int64_t at = begin; at < end; ++at) {
      float* top = &tops[int64_t{weights.indices[at]} * n];
      const float size = std::abs(weights.data[at]);
      int place = n - 1;
      if (size <= top[place]) continue;
      for (; place > 0 && top[place - 1] < size; --place) top[place] = top[place - 1];
      top[place] = size;
    }
  });
  Peaks peaks;
  for (int64_t column = 0; column < weights.cols; ++column) {
    peaks.largest.push_back(tops[column * n]);
    peaks.nth.push_back(tops[column * n + n - 1]);
  }
  return peaks;
}

Csr prune(const CsrView& weights, std::span<const float> cuts, std::span<const float> steps,
          const Runner& runner) {
  const int64_t grain = 1 + weights.rows / (1 + (weights.nnz() >> 15));
  std::vector<Csr> chunks((weights.rows + grain - 1) / grain);
  parallel_for(runner, weights.rows, grain, [&](int64_t begin, int64_t end, int) {
    Csr& out = chunks[begin / grain];
    out.indices.resize(weights.indptr[end] - weights.indptr[begin]);
    out.data.resize(out.indices.size());
    int64_t kept = 0;
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t at = weights.begin(row), stop = weights.end(row); at < stop; ++at) {
        const int32_t column = weights.indices[at];
        const float weight = weights.data[at], size = std::abs(weight);
        const auto multiple = static_cast<int>(std::min(127.0f, size / steps[column] + 0.5f));
        if (size < cuts[column] || multiple == 0) continue;
        out.indices[kept] = column;
        out.data[kept++] = std::copysign(static_cast<float>(multiple), weight);
      }
      out.indptr.push_back(kept);
    }
    out.indices.resize(kept);
    out.data.resize(kept);
  });
  return stack(chunks, weights.cols);
}

}  // namespace lxc
