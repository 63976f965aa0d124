// Scores rows against a linear model and keeps each row's best labels.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "sparse.hpp"

namespace lxc {

// The score of a label that is not active. Finite, so that metrics accept it.
constexpr float kNever = -1e30f;

// Sparse features, then `width` dense ones (rows x width), which come from landmark models.
struct ScorerInput {
  CsrView sparse;
  const float* dense = nullptr;
  int64_t width = 0;
};

// A probability is the sigmoid of its score, which falls `steepness` (>= 1) times as fast below
// the knot.
struct Link {
  float knot, steepness;

  float logit(float score) const {
    return score < knot ? knot + steepness * (score - knot) : score;
  }
};

struct Ranking {
  int64_t k;
  std::optional<Link> link;  // to report probabilities in place of scores
  float threshold;           // on what is reported
};

// Safe to call from many threads. A row's scores do not depend on the rows around it.
class Scorer {
 public:
  // `weights`: features x labels, in one or more bands of rows. Only `active` labels are ranked,
  // and which are changes no score. With `boosts` (each >= 0), labels rank by
  // log probability + boost.
  Scorer(const std::vector<CsrView>& weights, std::span<const float> intercepts,
         std::span<const bool> active, std::span<const float> boosts);
  ~Scorer();

  int64_t features() const { return static_cast<int64_t>(lists_.size()); }
  int64_t labels() const { return static_cast<int64_t>(label_at_.size()); }

  // Fills rows x k, best first. Places left over hold -1 and 0.
  void top(const ScorerInput& input, const Ranking& ranking, int32_t* ids, float* scores,
           const Runner& runner) const;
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

  void index(const std::vector<CsrView>& weights, const std::vector<int32_t>& place_of);
  template <class Finish>
  void for_each_row(const ScorerInput& input, const Runner& runner, const Finish& finish) const;
  void load_tile(const ScorerInput& input, int64_t begin, int64_t end, Workspace& work) const;
  void multiply_tile(int64_t rows, Workspace& work) const;
  float starting_floor(int64_t row, int64_t k, Workspace& work) const;
  void select(int64_t row, const Ranking& ranking, Workspace& work) const;

  // Labels are placed by falling bound (intercept + boost). A block's first bound then covers the
  // whole block.
  std::vector<int32_t> label_at_;
  std::vector<float> intercepts_, boosts_, bounds_, tops_;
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
