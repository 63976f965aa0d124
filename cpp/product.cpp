#include "product.hpp"

#include "kernels/kernels.hpp"

namespace lxc {

void product(const CsrView& left, const float* right, int64_t width, float* out,
             const Runner& runner) {
  const auto multiply_row = kernels().multiply_row;
  const int64_t blocks = (width + kBlock - 1) / kBlock;
  // A block of columns is copied out, so that it stays in cache while many rows pass over it,
  // unless they would read less than the copy does.
  std::vector<std::vector<float>> panels(runner.threads);
  std::vector<int64_t> held(runner.threads, -1);
  const int64_t bands = std::max<int64_t>(1 + (left.nnz() >> 22), blocks < 8 ? runner.threads : 1);
  parallel_for(runner, blocks * bands, 1, [&](int64_t task, int64_t, int thread) {
    const int64_t block = task / bands, band = task % bands;
    const int64_t first = block * kBlock, count = std::min(kBlock, width - first);
    auto& panel = panels[thread];
    const bool in_place = count == kBlock && left.nnz() < 2 * left.cols;
    if (!in_place && held[thread] != block) {
      panel.resize(left.cols * kBlock);
      for (int64_t row = 0; row < left.cols; ++row) {
        std::copy_n(right + row * width + first, count, &panel[row * kBlock]);
      }
      held[thread] = block;
    }
    float sums[kBlock];
    for (int64_t row = left.rows * band / bands; row < left.rows * (band + 1) / bands; ++row) {
      multiply_row(in_place ? right + first : panel.data(), in_place ? width : kBlock,
                   left.indices + left.begin(row), left.data + left.begin(row), left.length(row),
                   sums);
      std::copy_n(sums, count, out + row * width + first);
    }
  });
}

}  // namespace lxc
