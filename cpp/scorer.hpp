// Scores rows against a linear model and keeps each row's best labels.
#pragma once

#include <span>

#include "pool.hpp"
#include "selection.hpp"
#include "sums.hpp"

namespace lxc {

// Safe to call from many threads. A row's scores do not depend on the rows around it, and every
// method gives a label the same score.
class Scorer {
 public:
  // `weights`: features x labels, in one or more bands of rows. `exhaustive` rules out budgets.
  Scorer(const std::vector<Band>& weights, std::span<const float> intercepts, bool exhaustive,
         const Runner& runner);
  ~Scorer();

  const WeightIndex& index() const { return index_; }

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
  struct Workspace;
  struct Search;

  template <class Use>
  void with_workspace(const Use& use) const;
  template <class Visit>
  void for_each_row(const ScorerInput& input, const Runner& runner, const Visit& visit) const;
  void run(const Search& search, const Runner& runner) const;
  void run_rounded(const Search& search, const Runner& runner) const;
  void run_rounded_by_labels(const Search& search, const Runner& runner) const;
  void find_in_row(const Search& search, int64_t row, int64_t tile_row, Workspace& work) const;
  void continue_in_full(const Search& search, int64_t tile_row, Workspace& work) const;

  const WeightIndex index_;

  mutable Pool<Workspace> workspaces_;
};

// Turns scores into probabilities, in place.
void to_probabilities(std::span<float> scores, const Link& link, const Runner& runner);

}  // namespace lxc
