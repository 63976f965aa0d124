// Scores rows against a linear model and keeps each row's best labels.
#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "ranking.hpp"
#include "sparse.hpp"

namespace lxc {

// Sparse features, then `width` dense ones (rows x width), which come from landmark models.
struct ScorerInput {
  CsrView sparse;
  const float* dense = nullptr;
  int64_t width = 0;
};

// Safe to call from many threads. A row's scores do not depend on the rows around it.
class Scorer {
 public:
  // `weights`: features x labels, in one or more bands of rows.
  Scorer(const std::vector<CsrView>& weights, std::span<const float> intercepts);
  ~Scorer();

  int64_t features() const { return static_cast<int64_t>(lists_.size()); }
  int64_t labels() const { return static_cast<int64_t>(label_at_.size()); }

  // The labels that may be ranked, in the form that the scan reads. It changes no score.
  struct Filter {
    std::vector<float> bounds;  // by place: the intercept, or minus infinity
  };
  Filter filter(std::span<const bool> allowed) const;

  // Fills rows x k, best first. Places left over hold -1 and 0.
  void top(const ScorerInput& input, const Filter& filter, const Ranking& ranking, int32_t* ids,
           float* scores, const Runner& runner) const;
  // Each row's best k labels with their scores, best first, then the other labels in its row of
  // each of `proposals`. Those that the filter rejects, or past the scorer's own, score `absent`.
  Csr shortlist(const ScorerInput& input, const Filter& filter, int64_t k,
                std::span<const CsrView> proposals, float absent, const Runner& runner) const;
  // Fills rows x labels.
  void all(const ScorerInput& input, float* scores, const Runner& runner) const;

 private:
  struct Posting {
    int32_t place;
    float weight;
  };
  // A feature's postings, heaviest at the front, and its row in the panels or -1.
  struct List {
    int64_t start;
    int32_t count, panel_row;
  };
  struct Workspace;

  void index(const std::vector<CsrView>& weights);
  template <class Finish>
  void for_each_row(const ScorerInput& input, const Runner& runner, const Finish& finish) const;
  void load_tile(const ScorerInput& input, int64_t begin, int64_t end, Workspace& work) const;
  void multiply_tile(int64_t rows, Workspace& work) const;
  float starting_floor(int64_t row, const Filter& filter, const Ranking& ranking, Workspace& work) const;
  void select(int64_t row, const Filter& filter, const Ranking& ranking, Workspace& work) const;

  // Labels are placed by falling intercept. A block's first, its top, then covers the whole block.
  std::vector<int32_t> label_at_, place_of_;
  std::vector<float> intercepts_, tops_;
  int64_t blocks_, tile_rows_;
  double work_per_feature_;

  std::vector<List> lists_;
  std::vector<Posting> postings_;
  // Weights of the features with many, on the leading blocks: head x wide features x kBlock.
  std::vector<float> panels_;
  int64_t wide_ = 0, head_ = 0;

  // Workspaces outlive a call, as a one-row call would otherwise be all allocation.
  mutable std::mutex idle_lock_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

// Turns scores into probabilities, in place.
void to_probabilities(std::span<float> scores, const Link& link, const Runner& runner);

// out (rows x width) = left x right, for a dense row-major `right` (left.cols x width).
void product(const CsrView& left, const float* right, int64_t width, float* out,
             const Runner& runner);

}  // namespace lxc
