// A linear model's weights, laid out for scoring.
#pragma once

#include <bit>
#include <span>
#include <xsimd/memory/xsimd_aligned_allocator.hpp>

#include "kernels/kernels.hpp"
#include "sparse.hpp"

namespace lxc {

constexpr int64_t kLineBytes = 64;

// An array that starts on a cache line, so that no vector load straddles two.
template <class T>
using Aligned = std::vector<T, xsimd::aligned_allocator<T, kLineBytes>>;

// Fills an empty array. A large one gets huge pages, as it is read at random.
template <class T>
void allocate(Aligned<T>& values, int64_t count, T value = {}) {
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
  values.resize(count, value);
}

// A posting costs about as much as this many entries of a panel.
constexpr int64_t kPostingCost = 10;
// Models with fewer labels always read every posting: their sums stay in the second-level cache.
constexpr int64_t kManyLabels = 1 << 18;

// Features x labels. The weights are the matrix's values, or else 8-bit codes times their label's
// step, and then the matrix has no values.
struct Band {
  CsrView matrix;
  const int8_t* codes = nullptr;
  const float* steps = nullptr;
};

struct WeightIndex {
  WeightIndex(const std::vector<Band>& bands, std::span<const float> label_intercepts,
              bool exhaustive, const Runner& runner);

  int64_t features() const { return std::ssize(lists); }
  int64_t labels() const { return std::ssize(label_at); }
  int64_t places() const { return blocks * kBlock; }

  // Labels are placed by falling intercept, and by rising label where those tie.
  std::vector<int32_t> label_at, place_of;
  std::vector<float> intercepts;  // by place
  int64_t blocks;

  // A feature's postings, heaviest at the front, and its row in the panels or -1.
  struct List {
    int64_t start;
    int32_t words, panel_row;
  };
  std::vector<List> lists;

  // A posting is one packed word (see kernels.hpp) where there is a palette. Otherwise it is two:
  // its place and its weight.
  Aligned<uint32_t> postings;
  std::vector<float> palette;
  int posting_words() const { return palette.empty() ? 2 : 1; }
  int place_shift() const { return palette.empty() ? 0 : kPaletteBits; }

  // The weights of the `wide` features that have many, on the `head` leading blocks.
  int64_t wide = 0, head = 0;
  Aligned<float> panels;  // head x wide x kBlock; a large model with codes does without

  // Where most weights are there, all of them also lie in coded panels (see kernels.hpp).
  int64_t quads = 0;
  Aligned<uint8_t> codes;
  Aligned<float> steps, norms;  // by place; a norm is the length of a label's weights
  const uint8_t* coded_panel(int64_t block) const { return &codes[block * quads * kQuadBytes]; }

  // With many labels the postings fall by weight, near enough, and are also stored by place: each
  // as its feature, then its code. A label's features rise.
  std::vector<int64_t> label_starts;
  Aligned<uint32_t> by_label;
};

}  // namespace lxc
