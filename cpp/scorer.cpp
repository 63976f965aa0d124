#include "scorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/kernels.hpp"
#include "prefetch.hpp"

namespace lxc {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLowest = std::numeric_limits<float>::lowest();
constexpr size_t kCachedLists = 1 << 14;

float sigmoid(float score) { return 1.0f / (1.0f + std::exp(-score)); }

float log_sigmoid(float score) {
  return std::min(score, 0.0f) - std::log1p(std::exp(-std::abs(score)));
}

// Better candidates sort first: by falling key, then by rising label.
struct Candidate {
  uint64_t order;
  float key, score;

  Candidate(float by, int32_t label, float reported = 0) : key(by), score(reported) {
    const auto bits = std::bit_cast<int32_t>(by + 0.0f);  // adding zero turns -0 into 0
    const auto falling = static_cast<uint32_t>(bits < 0 ? bits : bits ^ INT32_MAX);
    order = uint64_t{falling} << 32 | static_cast<uint32_t>(label);
  }
  int32_t label() const { return static_cast<int32_t>(order); }
  bool operator<(const Candidate& other) const { return order < other.order; }
};

// A score below which no label can pass the threshold.
float lowest_passing(const Ranking& ranking) {
  if (!ranking.link) return std::max(ranking.threshold, kLowest);
  if (ranking.threshold <= 0) return kLowest;
  const float chance = std::min(ranking.threshold, 0.999f);
  return std::log(chance / (1 - chance)) - 0.01f;
}

}  // namespace

// One tile of rows. `sums` is all zero between rows.
struct Scorer::Workspace {
  struct Run {
    const Posting *begin, *end;
    float x;
  };
  std::vector<float> sums;
  std::vector<Run> runs;
  std::vector<size_t> run_starts;
  Csr wide;
  std::vector<float> groups, maxima;
  std::vector<Candidate> best;
};

Scorer::~Scorer() = default;

Scorer::Scorer(const std::vector<CsrView>& weights, std::span<const float> intercepts,
               std::span<const bool> active, std::span<const float> boosts) {
  const auto labels = static_cast<int64_t>(intercepts.size());
  blocks_ = (labels + kBlock - 1) / kBlock;
  std::vector<Candidate> order;
  order.reserve(labels);
  for (int32_t label = 0; label < labels; ++label) {
    order.emplace_back(intercepts[label] + (boosts.empty() ? 0 : boosts[label]), label);
    if (!(order[label].key < kInfinity)) throw DataError("an intercept is not a finite number");
  }
  std::sort(order.begin(), order.end());
  std::vector<int32_t> place_of(labels);
  bounds_.assign(blocks_ * kBlock, -kInfinity);
  for (int32_t place = 0; place < labels; ++place) {
    const int32_t label = order[place].label();
    place_of[label] = place;
    label_at_.push_back(label);
    intercepts_.push_back(intercepts[label]);
    if (!boosts.empty()) boosts_.push_back(boosts[label]);
    if (active[label]) bounds_[place] = order[place].key;
    if (place % kBlock == 0) tops_.push_back(order[place].key);
  }
  index(weights, place_of);
}

void Scorer::index(const std::vector<CsrView>& weights, const std::vector<int32_t>& place_of) {
  const auto for_each_feature = [&](const auto& visit) {
    for (const CsrView& band : weights) {
      for (int64_t row = 0; row < band.rows; ++row) {
        const std::span ids(band.indices + band.begin(row), band.length(row));
        visit(ids, band.data + band.begin(row), ids.size() > 4 && 24 * std::ssize(ids) >= labels());
      }
    }
  };
  // The panels reach as far as it pays: a posting costs about as much as twenty of their entries.
  std::vector<int64_t> filled(blocks_);
  int64_t n_features = 0, stored = 0, long_lists = 0;
  for_each_feature([&](auto ids, const float*, bool is_long) {
    ++n_features;
    stored += std::ssize(ids);
    long_lists += is_long;
    for (const int32_t id : ids.first(is_long ? ids.size() : 0)) ++filled[place_of[id] / kBlock];
  });
  for (int64_t block = 0, gain = 0, most = 0; block < blocks_; ++block) {
    gain += 20 * filled[block] - long_lists * kBlock;
    if (gain > most) head_ = block + 1;
    most = std::max(most, gain);
  }
  wide_ = head_ > 0 ? long_lists : 0;
  const int64_t narrow =
      stored - std::accumulate(filled.begin(), filled.begin() + head_, int64_t{0});
  reserve_large(lists_, n_features);
  reserve_large(postings_, narrow);
  reserve_large(panels_, head_ * wide_ * kBlock);
  postings_.resize(narrow);
  panels_.resize(head_ * wide_ * kBlock);
  int64_t to = 0;
  int32_t next_row = 0;
  for_each_feature([&](auto ids, const float* values, bool is_long) {
    const int32_t row = is_long && head_ > 0 ? next_row++ : -1;
    const int64_t start = to, reach = row < 0 ? 0 : head_ * kBlock;
    for (size_t i = 0; i < ids.size(); ++i) {
      const int32_t place = place_of[ids[i]];
      if (place < reach) {
        panels_[(place / kBlock * wide_ + row) * kBlock + place % kBlock] += values[i];
      } else {
        postings_[to++] = {place, values[i]};
      }
    }
    const auto first = postings_.begin() + start, last = postings_.begin() + to;
    const auto lighter = [](const Posting& a, const Posting& b) { return a.weight < b.weight; };
    if (first != last) std::iter_swap(first, std::max_element(first, last, lighter));
    lists_.push_back({start, static_cast<int32_t>(to - start), row});
  });
  // Many rows share one reading of the panels, as long as their sums stay in cache.
  const int64_t groups = std::clamp<int64_t>(panels_.size() >> 17, 1, 8);
  tile_rows_ = wide_ == 0 || 16 * head_ < blocks_ || labels() > (1 << 18) ? 1 : groups * kRowGroup;
  work_per_feature_ = 1 + static_cast<double>(narrow + panels_.size() / 8) / (features() + 1);
}

void Scorer::load_tile(const ScorerInput& input, int64_t begin, int64_t end,
                       Workspace& work) const {
  const CsrView& X = input.sparse;
  const size_t most = X.indptr[end] - X.indptr[begin] + (end - begin) * input.width;
  if (work.runs.size() < most) {
    work.runs.resize(most);
    work.wide.allocate(most);
  }
  work.run_starts.assign(1, 0);
  work.wide.indptr.resize(1);
  const List* lists = lists_.data();
  const Posting* postings = postings_.data();
  Workspace::Run* runs = work.runs.data();
  int32_t* wide_ids = work.wide.indices.data();
  float* wide_values = work.wide.data.data();
  int64_t n_runs = 0, n_wide = 0;
  // Every feature is written to both lists, and kept only where it belongs: nothing to mispredict.
  const auto add = [&](int64_t feature, float x) {
    const List list = lists[feature];
    wide_ids[n_wide] = list.panel_row;
    wide_values[n_wide] = x;
    n_wide += list.panel_row >= 0;
    prefetch(postings + list.start);
    runs[n_runs] = {postings + list.start, postings + list.start + list.count, x};
    n_runs += list.count > 0;
  };
  for (int64_t row = begin; row < end; ++row) {
    const int64_t first = X.begin(row), last = X.end(row);
    if (lists_.size() > kCachedLists) {
      for (int64_t at = first; at < last; ++at) prefetch(lists + X.indices[at]);
    }
    for (int64_t at = first; at < last; ++at) add(X.indices[at], X.data[at]);
    for (int64_t j = 0; j < input.width; ++j) add(X.cols + j, input.dense[row * input.width + j]);
    work.run_starts.push_back(n_runs);
    work.wide.indptr.push_back(n_wide);
  }
}

void Scorer::multiply_tile(int64_t rows, Workspace& work) const {
  const Kernels& kernel = kernels();
  const CsrView wide = work.wide.view();
  const int64_t stride = blocks_ * kBlock;
  // Both kernels add in the order of the ids, so rows in any other order must not be grouped.
  bool dense = 2 * wide.nnz() > rows * wide_;
  for (int64_t row = 0; dense && row < rows; ++row) {
    dense = rises({wide.indices + wide.begin(row), wide.indices + wide.end(row)});
  }
  const int64_t grouped = dense ? rows - rows % kRowGroup : 0;
  work.groups.assign(grouped * wide_, 0.0f);
  for (int64_t row = 0; row < grouped; ++row) {
    float* group = work.groups.data() + (row - row % kRowGroup) * wide_ + row % kRowGroup;
    for (int64_t at = wide.begin(row); at < wide.end(row); ++at) {
      group[wide.indices[at] * kRowGroup] = wide.data[at];
    }
  }
  for (int64_t block = 0; wide.nnz() > 0 && block < head_; ++block) {
    const float* panel = panels_.data() + block * wide_ * kBlock;
    float* out = work.sums.data() + block * kBlock;
    for (int64_t row = 0; row < grouped; row += kRowGroup) {
      kernel.multiply_rows(panel, &work.groups[row * wide_], wide_, out + row * stride, stride);
    }
    for (int64_t row = grouped; row < rows; ++row) {
      kernel.multiply_row(panel, kBlock, wide.indices + wide.begin(row),
                          wide.data + wide.begin(row), wide.length(row), out + row * stride);
    }
  }
}

// Calls finish(row, row within the tile, workspace), which must reset the row's sums.
template <class Finish>
void Scorer::for_each_row(const ScorerInput& input, const Runner& runner,
                          const Finish& finish) const {
  const int64_t rows = input.sparse.rows, stride = blocks_ * kBlock;
  const double row_features = static_cast<double>(input.sparse.nnz()) / (rows + 1) + input.width;
  const double tile_work = tile_rows_ * (200 + stride / 4 + row_features * work_per_feature_);
  const int64_t grain = tile_rows_ * static_cast<int64_t>(1 + 1e5 / tile_work);
  parallel_for(runner, rows, grain, [&](int64_t begin, int64_t end, int) {
    std::unique_ptr<Workspace> work;
    // Never waited for: in a forked child the lock may belong to a thread that is gone.
    if (const std::unique_lock lock(idle_lock_, std::try_to_lock); lock && !idle_.empty()) {
      work = std::move(idle_.back());
      idle_.pop_back();
    } else {
      work = std::make_unique<Workspace>();
    }
    const size_t needed = std::min(tile_rows_, rows) * stride;
    if (work->sums.size() < needed) work->sums.resize(needed);
    for (int64_t first = begin; first < end; first += tile_rows_) {
      const int64_t count = std::min(tile_rows_, end - first);
      load_tile(input, first, first + count, *work);
      multiply_tile(count, *work);
      for (int64_t row = 0; row < count; ++row) {
        float* sums = work->sums.data() + row * stride;
        for (size_t i = work->run_starts[row]; i < work->run_starts[row + 1]; ++i) {
          const auto run = work->runs[i];
          for (const Posting* p = run.begin; p != run.end; ++p) sums[p->place] += run.x * p->weight;
        }
        finish(first + row, row, *work);
      }
    }
    if (const std::unique_lock lock(idle_lock_, std::try_to_lock); lock) {
      idle_.push_back(std::move(work));
    }
  });
}

// A score that k labels are known to reach, so that few others need be looked at. The likeliest
// to be best are the leading labels, and the one that each feature weighs most.
float Scorer::starting_floor(int64_t row, int64_t k, Workspace& work) const {
  // A boosted label's bound is not its key.
  if (!boosts_.empty() || k >= labels()) return kLowest;
  const float* sums = work.sums.data() + row * blocks_ * kBlock;
  const auto groups = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(2 * k, kBlock)));
  const int64_t leading = std::min(blocks_, std::max(head_, 32 + k)) * kBlock;
  work.maxima.assign(groups, -kInfinity);
  for (size_t i = work.run_starts[row]; leading < labels() && i < work.run_starts[row + 1]; ++i) {
    const int32_t place = work.runs[i].begin->place;
    float& most = work.maxima[place & (groups - 1)];
    most = std::max(most, sums[place] + bounds_[place]);
  }
  return kernels().floor_for(sums, bounds_.data(), leading, work.maxima.data(), groups, k);
}

void Scorer::select(int64_t row, const Ranking& ranking, Workspace& work) const {
  float* sums = work.sums.data() + row * blocks_ * kBlock;
  auto& best = work.best;
  best.clear();
  float floor = std::max(lowest_passing(ranking), starting_floor(row, ranking.k, work));
  std::optional<Candidate> last;  // the k-th best when `best` was last cut down
  const bool filter = ranking.link && ranking.threshold > 0;
  const auto offer = [&](int64_t place, float sum) {
    if (!(sum + bounds_[place] >= floor)) return;
    const float score = sum + intercepts_[place];
    const float logit = ranking.link ? ranking.link->logit(score) : score;
    if (filter && sigmoid(logit) < ranking.threshold) return;
    const Candidate next(boosts_.empty() ? score : log_sigmoid(logit) + boosts_[place],
                         label_at_[place], logit);
    if (last && *last < next) return;
    best.push_back(next);
    if (std::ssize(best) / 2 < ranking.k + 2) return;
    std::nth_element(best.begin(), best.begin() + (ranking.k - 1), best.end());
    best.erase(best.begin() + ranking.k, best.end());
    last = best.back();
    floor = std::max(floor, last->key);
  };

  const std::span runs(work.runs.data() + work.run_starts[row],
                       work.runs.data() + work.run_starts[row + 1]);
  int64_t touched = 0;
  for (const auto& run : runs) touched += run.end - run.begin;
  // With few labels touched, scan only until no untouched label can enter, then revisit postings.
  const bool revisit = 20 * touched < labels();
  const auto scan = kernels().scan;
  int64_t block = 0;
  const auto out_of_reach = [&](float top) { return top < floor || (last && top == last->key); };
  while (block < blocks_ && !(revisit && block >= head_ && out_of_reach(tops_[block]))) {
    const int64_t end = revisit ? block + 1 : blocks_;
    uint32_t mask = 0;
    float found[kBlock];
    block = scan(sums, bounds_.data(), tops_.data(), block, end, floor, &mask, found);
    if (block == end) continue;
    for (; mask != 0; mask &= mask - 1) {
      const int lane = std::countr_zero(mask);
      offer(block * kBlock + lane, found[lane]);
    }
    ++block;
  }
  if (block < blocks_) {
    const float top = tops_[block];
    for (const auto& run : runs) {
      for (const Posting* p = run.begin; p != run.end; ++p) {
        const float sum = sums[p->place];
        sums[p->place] = 0;
        if (sum + top >= floor && sum > 0) offer(p->place, sum);
      }
    }
  }
  std::sort(best.begin(), best.end());
  best.erase(best.begin() + std::min<int64_t>(std::ssize(best), ranking.k), best.end());
}

void Scorer::top(const ScorerInput& input, const Ranking& ranking, int32_t* ids, float* scores,
                 const Runner& runner) const {
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    select(tile_row, ranking, work);
    int64_t at = row * ranking.k;
    for (const Candidate& chosen : work.best) {
      ids[at] = chosen.label();
      scores[at++] = ranking.link ? sigmoid(chosen.score) : chosen.score;
    }
    std::fill(ids + at, ids + (row + 1) * ranking.k, -1);
    std::fill(scores + at, scores + (row + 1) * ranking.k, 0.0f);
  });
}

void Scorer::all(const ScorerInput& input, float* scores, const Runner& runner) const {
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    float* sums = work.sums.data() + tile_row * blocks_ * kBlock;
    for (int64_t place = 0; place < labels(); ++place) {
      const bool active = bounds_[place] > -kInfinity;
      scores[row * labels() + label_at_[place]] =
          active ? sums[place] + intercepts_[place] : kNever;
    }
    std::fill_n(sums, blocks_ * kBlock, 0.0f);
  });
}

void to_probabilities(std::span<float> scores, const Link& link, const Runner& runner) {
  parallel_for(runner, std::ssize(scores), 1 << 14, [&](int64_t begin, int64_t end, int) {
    for (float& score : scores.subspan(begin, end - begin)) score = sigmoid(link.logit(score));
  });
}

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
