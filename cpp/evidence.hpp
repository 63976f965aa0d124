// The numbers that the second stage reads for each candidate, and the cut of its result.
//
// A shortlist is rows x labels: each row's candidates with their scores. Evidence is written as
// planes, numbers x candidates, where 0 stands for none.
#pragma once

#include <span>

#include "ranking.hpp"
#include "sparse.hpp"

namespace lxc {

// Support and votes are read as logarithms from about this size up.
constexpr float kFaintest = 0.002f;

// Scores beyond this say no more than it does, and would take the rescorer far from its training.
constexpr float kWildest = 30;

inline float tamed(float score) { return std::min(std::max(score, -kWildest), kWildest); }

// What a source found in each row: labels with a strength, and `width` numbers for each entry.
struct Findings {
  Csr labels;
  std::vector<float> numbers;
  std::vector<int32_t> notes;  // for names, three for each entry, which say where it came from
};

// The rows of all chunks, in order.
Findings stack(std::vector<Findings>& chunks, int64_t cols);

// Each row's `most` strongest entries, by strength + bias[label], in the order that they had.
// `bias` may be empty.
Csr strongest(const CsrView& found, std::span<const float> bias, int64_t most,
              const Runner& runner);

// The score, its gap to the row's best, the rank, the row's sum of probabilities, its length, the
// label's training rows, and whether it has none. The first `leading` candidates are in order.
constexpr int64_t kContextNumbers = 7;
void describe_context(const CsrView& shortlist, int64_t leading, std::span<const float> lengths,
                      std::span<const int32_t> counts, float* planes, const Runner& runner);

// `nearest` and `cosines` are rows x k, nearest first, and `labels` holds each training row's. A
// label's numbers are its votes, their share, and the cosines of its nearest voter and of any row.
Findings vote(const int32_t* nearest, const float* cosines, int64_t rows, int64_t k,
              const CsrView& labels, const Runner& runner);

// For each candidate that was found: its `width` numbers, its label's `label_width` ones, and how
// far its strength + bias is behind the row's best.
struct FoundNumbers {
  CsrView labels;
  const float *numbers, *by_label;
  int64_t width, label_width;
  std::span<const float> bias;
};
void describe_findings(const CsrView& shortlist, const FoundNumbers& found, float* planes,
                       const Runner& runner);

// Fills rows x k with each row's best allowed candidates. Places left over hold -1 and 0.
void cut(const CsrView& shortlist, std::span<const bool> allowed, const Ranking& ranking,
         int32_t* ids, float* scores, const Runner& runner);

// Continues the cut's rows `rows` with the labels of `others`, in their order, that are not there
// yet and pass the threshold.
void extend(const CsrView& others, std::span<const int64_t> rows, const Ranking& ranking,
            int32_t* ids, float* scores, const Runner& runner);

}  // namespace lxc
