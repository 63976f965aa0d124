// With the intercept held below -1, a negative row costs nothing unless it resembles the
// positives. So each label searches the heads of its features' columns for such rows, and solves
// the small problem that they make. The work for a label does not grow with the number of rows.
#include "screened.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <utility>

#include "largest.hpp"
#include "prefetch.hpp"

namespace lxc {
namespace {

// A negative row is inside the margin once its features add up to more than kReach.
constexpr float kIntercept = -1.25f, kReach = -1 - kIntercept;
constexpr int kMostSearches = 6;
// Rows of the small problem are padded to a multiple of this, so that loops over them branch less.
constexpr int kLanes = 4;

struct Entry {
  int32_t id;
  float value;
};

// Orders a column by falling magnitude, to within 4%. Near-equal entries are interleaved, as real
// files are sorted and a column's head should not come from one end of the file.
void order_by_magnitude(int32_t* rows, float* values, int64_t count, std::vector<Entry>& copy) {
  constexpr int kLevels = 160;
  const auto level = [](float value) {
    const int below_one = 127 * 16 - (std::bit_cast<int32_t>(std::abs(value)) >> 19);
    return std::clamp(below_one, 0, kLevels - 1);
  };
  std::array<int64_t, kLevels + 1> next{};
  copy.resize(count);
  for (int64_t i = 0; i < count; ++i) {
    copy[i] = {rows[i], values[i]};
    ++next[level(values[i]) + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  const int64_t stride = 1 + count / 64;
  for (int64_t start = 0; start < stride; ++start) {
    for (int64_t i = start; i < count; i += stride) {
      const int64_t to = next[level(copy[i].value)]++;
      rows[to] = copy[i].id;
      values[to] = copy[i].value;
    }
  }
}

// A feature's sum over one label's positives, beside what screening compares it with.
struct Tally {
  float sum, mean, discount;
};

// X by feature, shared by all labels.
struct Columns {
  Csr entries;
  std::vector<Tally> summaries;

  Columns(const CsrView& X, std::span<const float> weights, double depth, const Runner& runner)
      : entries(transpose(X, runner)), summaries(X.cols) {
    const double total =
        weights.empty() ? X.rows : std::accumulate(weights.begin(), weights.end(), 0.0);
    parallel_for(runner, X.cols, 1 + X.cols / 256, [&](int64_t begin, int64_t end, int) {
      std::vector<Entry> copy;
      for (int64_t feature = begin; feature < end; ++feature) {
        int32_t* rows = entries.indices.data() + entries.indptr[feature];
        float* values = entries.data.data() + entries.indptr[feature];
        const int64_t count = entries.indptr[feature + 1] - entries.indptr[feature];
        double sum = 0, mass = 0;
        for (int64_t i = 0; i < count; ++i) {
          const float value = values[i] * (weights.empty() ? 1 : weights[rows[i]]);
          sum += value;
          mass += std::abs(value);
        }
        summaries[feature] = {0, static_cast<float>(sum / total),
                              static_cast<float>(1 / std::sqrt(std::sqrt(1 + mass)))};
        if (count > depth) order_by_magnitude(rows, values, count, copy);
      }
    });
  }
};

// One thread's solver. Arrays over all rows or features are zero between labels.
class LabelSolver {
 public:
  LabelSolver(const CsrView& X, const Columns& columns, std::span<const float> row_weights,
              const ScreenedSettings& settings)
      : X_(X),
        columns_(columns),
        row_weights_(row_weights),
        settings_(settings),
        tallies_(columns.summaries),
        slot_of_(X.cols),
        margins_(X.rows) {}

  // Appends the label's weights to `out` as a row, and returns its intercept.
  float fit(std::span<const int32_t> positives, Csr& out) {
    const auto n = std::ssize(positives);
    float intercept = kIntercept;
    if (n > 0) {
      random_.seed(static_cast<uint32_t>(settings_.seed * 2654435761u + positives[0] + 1));
      // Only a common label needs its intercept fitted, and that takes every row.
      common_ = 4 * n >= X_.rows;
      screen(positives);
      add_rows(positives, 1, settings_.cost * (1 + 2 / std::sqrt(n)));
      common_ ? fit_on_all_rows() : fit_on_hard_rows(n);
      for (size_t slot = 0; slot < support_.size(); ++slot) {
        if (weight(slot) > 0) out.push(support_[slot].id, support_[slot].scale * weight(slot) / 2);
      }
      if (common_) intercept += weight(support_.size());
      reset();
    }
    out.end_row();
    return (intercept + 1) / 2;
  }

 private:
  static constexpr uint32_t kFilterMask = (1 << 14) - 1;

  struct Feature {
    int32_t id;
    float scale;  // on its values; the sign is the one that its weight must have
    float pull;   // its weight in the search for negatives
  };
  // A row of the small problem, with its dual variable.
  struct Row {
    int64_t begin;
    int32_t count, id;
    float margin, softness, step, alpha;
    bool settled = false;  // a negative so far outside the margin that it is left there
  };

  float row_weight(int32_t row) const { return row_weights_.empty() ? 1 : row_weights_[row]; }
  float weight(size_t slot) const { return std::max(shifted_[slot], 0.0f); }

  void fit_on_all_rows() {
    chosen_.assign(X_.rows, 0);
    for (const Row& row : rows_) chosen_[row.id] = -1;
    for (int32_t row = 0; row < X_.rows; ++row) chosen_[row] |= row;
    std::erase(chosen_, -1);
    add_rows(chosen_, -1, settings_.cost);
    solve(6 * settings_.epochs);
  }

  // Searches again for as long as a search comes back nearly full.
  void fit_on_hard_rows(int64_t n) {
    const auto wanted = static_cast<int64_t>(1 + settings_.negatives * (8 + n));
    for (int search = 0; search < kMostSearches; ++search) {
      find_negatives(static_cast<int64_t>(1 + settings_.depth * (4 + n)), wanted,
                     search ? kReach : 0);
      add_rows(chosen_, -1, settings_.cost);
      solve(settings_.epochs);
      if (search > 0 && 10 * std::ssize(chosen_) < 7 * wanted) break;
      for (size_t slot = 0; slot < support_.size(); ++slot) support_[slot].pull = weight(slot);
    }
  }

  // Keeps the features that stand out most in the positives.
  void screen(std::span<const int32_t> positives) {
    float total = 0;
    ids_.clear();
    for (const int32_t row : positives) {
      if (std::ssize(ids_) > X_.cols) break;
      ids_.insert(ids_.end(), X_.indices + X_.begin(row), X_.indices + X_.end(row));
    }
    Tally* tallies = tallies_.data();
    for (const int32_t row : positives) {
      const float weight = row_weight(row);
      total += weight;
      for (int64_t at = X_.begin(row), end = X_.end(row); at < end; ++at) {
        tallies[X_.indices[at]].sum += weight * X_.data[at];
      }
    }
    if (std::ssize(ids_) > X_.cols) {
      ids_.resize(X_.cols);
      std::iota(ids_.begin(), ids_.end(), 0);
    }
    // An id that comes again finds its sum cleared, and scores nothing.
    scores_.resize(ids_.size());
    signs_.resize(ids_.size());
    for (size_t i = 0; i < ids_.size(); ++i) {
      Tally& tally = tallies[ids_[i]];
      const float sum = std::exchange(tally.sum, 0.0f);
      signs_[i] = static_cast<float>((sum > 0) - (sum < 0));
      scores_[i] = signs_[i] * (sum - total * tally.mean) * tally.discount;
    }
    const double size = settings_.support * (0.5 + std::sqrt(positives.size()));
    for_each_largest(scores_, static_cast<int64_t>(std::clamp(size, 1.0, 6e4)), 0, [&](int64_t i) {
      const int32_t id = ids_[i];
      support_.push_back({id, signs_[i], scores_[i] * tallies[id].discount});
      slot_of_[id] = static_cast<uint16_t>(support_.size());
      filter_[id & kFilterMask] = 1;
      prefetch(&columns_.entries.indptr[id]);
    });
    // Features that are more particular to the label are stretched a little, which lightens their
    // penalty. The positives' mean keeps its length.
    double plain = 1e-30, stretched = 1e-30;
    for (Feature& feature : support_) {
      const float discount = tallies[feature.id].discount;
      const float excess = feature.pull / (discount * discount);
      const float stretch = std::sqrt(discount * std::sqrt(std::sqrt(excess)));
      plain += excess * excess;
      stretched += excess * excess * stretch * stretch;
      feature.scale *= stretch;
    }
    for (Feature& feature : support_) {
      feature.scale *= static_cast<float>(std::sqrt(plain / stretched));
    }
    shifted_.assign(support_.size() + 1 + kLanes, static_cast<float>(-settings_.l1));
  }

  // Chooses the rows not yet taken that score highest, and above `floor`, on the columns' heads.
  void find_negatives(int64_t depth, int64_t wanted, float floor) {
    const CsrView columns = columns_.entries.view();
    // Weak features lift few rows, and with many rows their long columns would be most of the work.
    // So one whose force is under half the typical is read less deeply, in proportion.
    const auto force = [](const Feature& f) -> double { return f.pull * std::abs(f.scale); };
    double sum = 1e-30, squares = 1e-30;
    for (const Feature& feature : support_) {
      sum += force(feature);
      squares += force(feature) * force(feature);
    }
    const double per_force = 2 * sum / squares;
    const auto head = [&](const Feature& feature) {
      const double reach = std::ceil(depth * std::min(1.0, force(feature) * per_force));
      const int64_t count = std::min(columns.length(feature.id), static_cast<int64_t>(reach));
      return std::span(columns.indices + columns.begin(feature.id), count);
    };
    for (const Feature& feature : support_) {
      prefetch(columns.indices + columns.begin(feature.id));
      prefetch(columns.data + columns.begin(feature.id));
    }
    ids_.clear();
    float* margins = margins_.data();
    for (const Feature& feature : support_) {
      const auto rows = head(feature);
      const float pull = feature.scale * feature.pull;
      const float* values = columns.data + columns.begin(feature.id);
      if (std::ssize(ids_) <= X_.rows) ids_.insert(ids_.end(), rows.begin(), rows.end());
      for (size_t i = 0; i < rows.size(); ++i) margins[rows[i]] += pull * values[i];
    }
    for (const Row& row : rows_) margins[row.id] = 0;
    if (std::ssize(ids_) > X_.rows) {
      ids_.resize(X_.rows);
      std::iota(ids_.begin(), ids_.end(), 0);
    }
    scores_.resize(ids_.size());
    for (size_t i = 0; i < ids_.size(); ++i) scores_[i] = std::exchange(margins[ids_[i]], 0.0f);
    chosen_.clear();
    for_each_largest(scores_, wanted, floor, [&](int64_t i) { chosen_.push_back(ids_[i]); });
  }

  // Copies the rows' entries on the support into the small problem.
  void add_rows(std::span<const int32_t> ids, float sign, double cost) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (i + 8 < ids.size()) prefetch(X_.indptr + ids[i + 8]);
      if (i + 3 < ids.size()) {
        const int64_t begin = X_.begin(ids[i + 3]), end = std::min(X_.end(ids[i + 3]), begin + 192);
        for (int64_t at = begin; at < end; at += 16) {
          prefetch(X_.indices + at);
          prefetch(X_.data + at);
        }
      }
      const int32_t id = ids[i];
      const auto length = static_cast<int32_t>(X_.length(id));
      const int32_t* features = X_.indices + X_.begin(id);
      const float* values = X_.data + X_.begin(id);
      const int64_t room = used_ + length + 1 + kLanes;
      if (std::ssize(entries_) < room) entries_.resize(2 * room);
      Entry* out = entries_.data() + used_;
      int32_t count = 0;
      float squares = 0;
      // The filter fits the first-level cache, which slot_of_ does not.
      for_each_passing(
          length, [&](int64_t at) { return filter_[features[at] & kFilterMask]; },
          [&](int64_t at) {
            const int32_t slot = slot_of_[features[at]] - 1;
            if (slot < 0) return;
            out[count++] = {slot, sign * support_[slot].scale * values[at]};
            squares += out[count - 1].value * out[count - 1].value;
          });
      if (common_) {
        out[count++] = {static_cast<int32_t>(support_.size()), sign};
        squares += 1;
      }
      for (int32_t lane = 0; lane < kLanes; ++lane) {
        out[count + lane] = {static_cast<int32_t>(support_.size()) + 1 + lane, 0};
      }
      count = (count + kLanes - 1) / kLanes * kLanes;
      const auto softness = static_cast<float>(0.5 / (cost * row_weight(id)));
      rows_.push_back(
          {used_, count, id, 1 - sign * kIntercept, softness, 1 / (squares + softness), 0});
      used_ += count;
    }
  }

  // Dual coordinate ascent. shifted_ is the dual's sum of rows less the L1 penalty, and its
  // positive part is the weights.
  void solve(int epochs) {
    active_.clear();
    for (int32_t index = 0; index < std::ssize(rows_); ++index) {
      if (!rows_[index].settled) active_.push_back(index);
    }
    float* shifted = shifted_.data();
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (size_t i = active_.size(); i > 1; --i) {
        std::swap(active_[i - 1], active_[(uint64_t{random_()} * i) >> 31]);
      }
      size_t kept = 0;
      for (const int32_t index : active_) {
        Row& row = rows_[index];
        const Entry *first = entries_.data() + row.begin, *last = first + row.count;
        std::array<float, kLanes> products{};
        for (const Entry* entry = first; entry != last; entry += kLanes) {
          for (int lane = 0; lane < kLanes; ++lane) {
            const float sum = shifted[entry[lane].id];
            products[lane] += entry[lane].value * (sum + std::abs(sum));
          }
        }
        const float product = (products[0] + products[2]) + (products[1] + products[3]);
        const float slack = row.margin - product / 2 - row.alpha * row.softness;
        const float change = std::max(slack * row.step, -row.alpha);
        if (change != 0) {
          row.alpha += change;
          for (const Entry* entry = first; entry != last; entry += kLanes) {
            for (int lane = 0; lane < kLanes; ++lane) {
              shifted[entry[lane].id] += change * entry[lane].value;
            }
          }
        }
        // A row outside the margin once the weights have formed sits out the later epochs.
        if (epoch == 0 || row.alpha > 0) {
          active_[kept++] = index;
        } else {
          row.settled = row.margin < 0 && slack < -kReach / 3;
        }
      }
      active_.resize(kept);
    }
  }

  void reset() {
    for (const Feature& feature : support_) {
      slot_of_[feature.id] = 0;
      filter_[feature.id & kFilterMask] = 0;
    }
    support_.clear();
    rows_.clear();
    used_ = 0;
  }

  const CsrView X_;
  const Columns& columns_;
  const std::span<const float> row_weights_;
  const ScreenedSettings& settings_;
  std::minstd_rand random_;
  bool common_ = false;

  std::vector<Tally> tallies_;
  std::vector<uint16_t> slot_of_;
  std::array<uint8_t, kFilterMask + 1> filter_{};
  std::vector<float> margins_;

  std::vector<int32_t> ids_, chosen_, active_;
  std::vector<float> scores_, signs_;
  std::vector<Feature> support_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;  // slot and signed value
  int64_t used_ = 0;
  std::vector<float> shifted_;  // one for each slot, the intercept's, then the padding's
};

}  // namespace

ScreenedFit fit_screened(const CsrView& X, const CsrView& positives,
                         std::span<const float> row_weights, const ScreenedSettings& settings,
                         const Runner& runner) {
  const Columns columns(X, row_weights, settings.depth, runner);
  // Runs of labels with about equal work, so that threads finish together and Ctrl-C is seen.
  std::vector<int64_t> starts{0};
  const int64_t run_size = std::clamp<int64_t>(positives.nnz() / 64, 1, 500);
  for (int64_t label = 1; label <= positives.rows; ++label) {
    const int64_t size = positives.indptr[label] - positives.indptr[starts.back()];
    if (size >= run_size || label == positives.rows) starts.push_back(label);
  }
  std::vector<Csr> parts(starts.size() - 1);
  std::vector<float> intercepts(positives.rows);
  std::vector<std::unique_ptr<LabelSolver>> solvers(runner.threads);
  std::vector<int64_t> largest_first(parts.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  const auto size = [&](int64_t part) {
    return positives.indptr[starts[part + 1]] - positives.indptr[starts[part]];
  };
  std::sort(largest_first.begin(), largest_first.end(),
            [&](int64_t a, int64_t b) { return size(a) > size(b); });
  parallel_for(runner, std::ssize(parts), 1, [&](int64_t turn, int64_t, int thread) {
    const int64_t part = largest_first[turn];
    auto& solver = solvers[thread];
    if (!solver) solver = std::make_unique<LabelSolver>(X, columns, row_weights, settings);
    for (int64_t label = starts[part]; label < starts[part + 1]; ++label) {
      const std::span rows(positives.indices + positives.begin(label), positives.length(label));
      intercepts[label] = solver->fit(rows, parts[part]);
    }
  });
  return {stack(parts, X.cols), std::move(intercepts)};
}

}  // namespace lxc
