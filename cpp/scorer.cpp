#include "scorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/kernels.hpp"
#include "prefetch.hpp"
#include "small_map.hpp"

namespace lxc {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
// With more features than this, their lists' headers leave the cache and are fetched ahead.
constexpr size_t kCachedLists = 1 << 14;
// A feature is wide, and may get a row in the panels, if it weighs on one label in this many.
constexpr int64_t kWideShare = 24, kShortestWide = 5;
// A posting costs about as much as this many entries of a panel, or labels of a scan.
constexpr int64_t kPostingCost = 20;
// A tile gets a group of rows for each 2^17 floats of panel (what the second-level cache holds).
constexpr int kCachedPanelBits = 17;
constexpr int64_t kMostGroups = 8;
// Rows go one at a time where panels cover under a sixteenth of the labels, or sums leave the cache.
constexpr int64_t kTiledShare = 16, kMostTiledLabels = 1 << 18;
// In postings: the fixed cost of a row, and the work that is handed to a thread at a time.
constexpr double kRowWork = 200, kTaskWork = 1e5;
// Blocks of leading labels in which a starting floor is looked for.
constexpr int64_t kLeadingBlocks = 32;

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
  std::vector<Ranked> best, proposed;
  Sorter sorter;
  SmallMap listed;
};

Scorer::~Scorer() = default;

Scorer::Scorer(const std::vector<CsrView>& weights, std::span<const float> intercepts) {
  const auto labels = static_cast<int64_t>(intercepts.size());
  blocks_ = (labels + kBlock - 1) / kBlock;
  std::vector<Ranked> order;
  order.reserve(labels);
  for (int32_t label = 0; label < labels; ++label) {
    order.emplace_back(intercepts[label], label);
    if (!(intercepts[label] < kInfinity)) throw DataError("an intercept is not a finite number");
  }
  std::sort(order.begin(), order.end());
  place_of_.resize(labels);
  for (int32_t place = 0; place < labels; ++place) {
    const int32_t label = order[place].label();
    place_of_[label] = place;
    label_at_.push_back(label);
    intercepts_.push_back(intercepts[label]);
    if (place % kBlock == 0) tops_.push_back(intercepts[label]);
  }
  index(weights);
}

Scorer::Filter Scorer::filter(std::span<const bool> allowed) const {
  Filter result{std::vector<float>(blocks_ * kBlock, -kInfinity)};
  for (int64_t place = 0; place < labels(); ++place) {
    if (allowed[label_at_[place]]) result.bounds[place] = intercepts_[place];
  }
  return result;
}

void Scorer::index(const std::vector<CsrView>& weights) {
  const auto for_each_feature = [&](const auto& visit) {
    for (const CsrView& band : weights) {
      for (int64_t row = 0; row < band.rows; ++row) {
        const std::span ids(band.indices + band.begin(row), band.length(row));
        visit(ids, band.data + band.begin(row), std::ssize(ids) >= kShortestWide && kWideShare * std::ssize(ids) >= labels());
      }
    }
  };
  // The panels reach as far as it pays.
  std::vector<int64_t> filled(blocks_);
  int64_t n_features = 0, stored = 0, long_lists = 0;
  for_each_feature([&](auto ids, const float*, bool is_long) {
    ++n_features;
    stored += std::ssize(ids);
    long_lists += is_long;
    for (const int32_t id : ids.first(is_long ? ids.size() : 0)) ++filled[place_of_[id] / kBlock];
  });
  for (int64_t block = 0, gain = 0, most = 0; block < blocks_; ++block) {
    gain += kPostingCost * filled[block] - long_lists * kBlock;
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
      const int32_t place = place_of_[ids[i]];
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
  const int64_t groups = std::clamp<int64_t>(panels_.size() >> kCachedPanelBits, 1, kMostGroups);
  tile_rows_ = wide_ == 0 || kTiledShare * head_ < blocks_ || labels() > kMostTiledLabels ? 1 : groups * kRowGroup;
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
  const double tile_work = tile_rows_ * (kRowWork + stride / 4 + row_features * work_per_feature_);
  const int64_t grain = tile_rows_ * static_cast<int64_t>(1 + kTaskWork / tile_work);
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
float Scorer::starting_floor(int64_t row, const Filter& filter, const Ranking& ranking,
                             Workspace& work) const {
  const int64_t k = ranking.k;
  if (k >= labels()) return kLowest;
  const float *sums = work.sums.data() + row * blocks_ * kBlock, *bounds = filter.bounds.data();
  const auto groups = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(3 * k, kBlock)));
  const int64_t leading = std::min(blocks_, std::max(head_, kLeadingBlocks + k)) * kBlock;
  work.maxima.assign(groups, -kInfinity);
  for (size_t i = work.run_starts[row]; leading < labels() && i < work.run_starts[row + 1]; ++i) {
    const int32_t place = work.runs[i].begin->place;
    float& most = work.maxima[place & (groups - 1)];
    most = std::max(most, sums[place] + bounds[place]);
  }
  const float reached = kernels().floor_for(sums, bounds, leading, work.maxima.data(), groups, k);
  if (!ranking.boosted() || reached == -kInfinity) return reached;
  return ranking.lowest_reaching(ranking.log_chance(reached) + ranking.boosts.least);
}

void Scorer::select(int64_t row, const Filter& filter, const Ranking& ranking,
                    Workspace& work) const {
  float* sums = work.sums.data() + row * blocks_ * kBlock;
  const float* bounds = filter.bounds.data();
  auto& best = work.best;
  best.clear();
  float floor = std::max(ranking.lowest_passing(), starting_floor(row, filter, ranking, work));
  std::optional<Ranked> last;  // the k-th best when `best` was last cut down
  const auto offer = [&](int64_t place, float sum) {
    const float score = sum + bounds[place];
    if (!(score >= floor) || !ranking.passes(score)) return;
    const Ranked next = ranking.ranked(label_at_[place], score);
    if (last && *last < next) return;
    best.push_back(next);
    if (std::ssize(best) / 2 < ranking.k + 8) return;
    work.sorter.keep_best(best, ranking.k);
    last = best.back();
    floor = std::max(floor, ranking.lowest_reaching(last->key));
  };

  const std::span runs(work.runs.data() + work.run_starts[row],
                       work.runs.data() + work.run_starts[row + 1]);
  int64_t touched = 0;
  for (const auto& run : runs) touched += run.end - run.begin;
  // With few labels touched, scan only until no untouched label can enter, then revisit postings.
  const bool revisit = kPostingCost * touched < labels();
  const auto scan = kernels().scan;
  int64_t block = 0;
  const auto out_of_reach = [&](float top) { return top < floor || (last && !ranking.boosted() && top == last->key); };
  while (block < blocks_ && !(revisit && block >= head_ && out_of_reach(tops_[block]))) {
    const int64_t end = revisit ? block + 1 : blocks_;
    uint32_t mask = 0;
    float found[kBlock];
    block = scan(sums, bounds, tops_.data(), block, end, floor, &mask, found);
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
  work.sorter.keep_best(best, ranking.k);
}

void Scorer::top(const ScorerInput& input, const Filter& filter, const Ranking& ranking,
                 int32_t* ids, float* scores, const Runner& runner) const {
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    select(tile_row, filter, ranking, work);
    ranking.write(work.best, ids + row * ranking.k, scores + row * ranking.k);
  });
}

Csr Scorer::shortlist(const ScorerInput& input, const Filter& filter, int64_t k,
                      std::span<const CsrView> proposals, float absent,
                      const Runner& runner) const {
  const auto room = [&](int64_t row) {
    int64_t entries = row * k;
    for (const CsrView& proposed : proposals) entries += proposed.indptr[row];
    return entries;
  };
  Csr out;
  out.cols = labels();
  for (const CsrView& proposed : proposals) out.cols = std::max(out.cols, proposed.cols);
  out.indptr.resize(input.sparse.rows + 1);
  out.allocate(room(input.sparse.rows));
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    // Selecting clears the sums, so the proposals are scored first.
    const float* sums = work.sums.data() + tile_row * blocks_ * kBlock;
    work.proposed.clear();
    for (const CsrView& proposed : proposals) {
      for (int64_t at = proposed.begin(row); at < proposed.end(row); ++at) {
        const int32_t label = proposed.indices[at], place = label < labels() ? place_of_[label] : -1;
        const bool known = place >= 0 && filter.bounds[place] > -kInfinity;
        work.proposed.emplace_back(0.0f, label, known ? sums[place] + intercepts_[place] : absent);
      }
    }
    select(tile_row, filter, Ranking{k}, work);
    if (!work.proposed.empty()) {
      work.listed.reset(work.best.size() + work.proposed.size());
      for (const Ranked& own : work.best) work.listed.insert(own.label()) = 0;
      for (const Ranked& other : work.proposed) {
        if (std::exchange(work.listed.insert(other.label()), 0) < 0) work.best.push_back(other);
      }
    }
    int64_t at = room(row);
    for (const Ranked& chosen : work.best) {
      out.indices[at] = chosen.label();
      out.data[at++] = chosen.score;
    }
    out.indptr[row + 1] = std::ssize(work.best);
  });
  out.close_gaps(room);
  return out;
}

void Scorer::all(const ScorerInput& input, float* scores, const Runner& runner) const {
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    float* sums = work.sums.data() + tile_row * blocks_ * kBlock;
    for (int64_t place = 0; place < labels(); ++place) {
      scores[row * labels() + label_at_[place]] =
          sums[place] + intercepts_[place];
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
