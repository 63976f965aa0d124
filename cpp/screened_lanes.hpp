// The screened regressor's problem on every row, for several labels at once.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"
#include "screened_problem.hpp"
#include "screened_support.hpp"

#ifndef __GNUC__
#include <Eigen/Core>
#endif

namespace lxc {

// One register of floats. Compilers do not reliably make vector code of plain loops over lanes.
template <int kWidth>
struct Register {
#ifdef __GNUC__
  typedef float Floats __attribute__((vector_size(4 * kWidth), may_alias));
  typedef int32_t Bits __attribute__((vector_size(4 * kWidth)));
  [[gnu::always_inline]] static void add_magnitude(Floats& x) { x += Floats(Bits(x) & 0x7fffffff); }
#else
  using Floats = Eigen::Array<float, kWidth, 1>;
  static void add_magnitude(Floats& x) { x += x.abs(); }
#endif
};

// SmallProblem's objective, with a label in each lane of a vector. A lane's result depends on no
// other lane, as another label's features only add zeros to it.
class LaneProblem {
 public:
  static constexpr int kLanes = 16;

  struct Label {
    Rows positives;
    std::vector<Feature> features;
    float positive_cost;
    float intercept;
    bool fits_intercept;
    int epochs;
  };

  explicit LaneProblem(const Examples& examples) : examples_(examples) {}

  void solve(std::span<const Label> labels, double cost, double l1, uint64_t seed) {
    place_features(labels, static_cast<float>(l1));
    copy_rows(labels);
    Terms terms;
    for (int lane = 0; lane < kLanes; ++lane) {
      // A spare lane has no feature, so its terms do not matter.
      const Label& label = labels[std::min<size_t>(lane, labels.size() - 1)];
      terms.negative.margins.at[lane] = 1 + label.intercept;
      terms.positive.margins.at[lane] = 1 - label.intercept;
      terms.negative.softness.at[lane] = static_cast<float>(0.5 / cost);
      terms.positive.softness.at[lane] = 0.5f / label.positive_cost;
    }
    Random random(seed);
    const int epochs = std::ranges::max_element(labels, {}, &Label::epochs)->epochs;
    for (int epoch = 0; epoch < epochs; ++epoch) {
      for (size_t lane = 0; lane < labels.size(); ++lane)
        terms.live.at[lane] = epoch < labels[lane].epochs;
      shuffle(rows_, random);
      ascend(terms);
    }
  }

  // The weight on a scaled feature of the label in `lane`.
  float weight(int lane, int32_t feature) const { return weight_at(lane, slot_of_[feature]); }

  float intercept_change(int lane) const {
    return kConstant * (weight_at(lane, kUp) - weight_at(lane, kDown));
  }

 private:
  // The constant feature behind an intercept. At 1 it would dominate each step, and slow the
  // solver.
  static constexpr float kConstant = 0.25f;
  // The slots that raise and lower the intercept. Slot 0 stands for no slot.
  static constexpr int32_t kUp = 1, kDown = 2;

  struct alignas(64) Vector {
    float at[kLanes]{};
  };
  struct Slot {
    Vector scales, shifted;  // as in SmallProblem; the scale is 0 where a label lacks the feature
  };
  struct Side {
    Vector margins, softness;
  };
  struct Terms {
    Side negative, positive;
    Vector live;  // 1 while a lane has epochs left
  };
  struct Dual {
    Vector alpha, positive;  // a row's dual variables, and 1 where it has the label
  };
  struct Entry {
    int32_t slot;
    float value;
  };
  struct Row {
    int64_t begin, end;
    int32_t id;
    float lightness;  // one over its weight
  };

  float weight_at(int lane, int32_t slot) const {
    return std::max(slots_[slot].shifted.at[lane], 0.0f);
  }

  void place_features(std::span<const Label> labels, float l1) {
    Slot blank;
    std::ranges::fill(blank.shifted.at, -l1);
    slots_.assign(kDown + 1, blank);
    slot_of_.assign(examples_.X.cols, 0);
    for (int lane = 0; lane < std::ssize(labels); ++lane) {
      for (const Feature& feature : labels[lane].features) {
        int32_t& slot = slot_of_[feature.id];
        if (slot == 0) {
          slot = static_cast<int32_t>(slots_.size());
          slots_.push_back(blank);
        }
        slots_[slot].scales.at[lane] = feature.scale;
      }
      if (!labels[lane].fits_intercept) continue;
      slots_[kUp].scales.at[lane] = kConstant;
      slots_[kDown].scales.at[lane] = -kConstant;
    }
  }

  // Copies the rows' entries that any lane uses.
  void copy_rows(std::span<const Label> labels) {
    const CsrView& X = examples_.X;
    duals_.assign(X.rows, Dual());
    for (int lane = 0; lane < std::ssize(labels); ++lane) {
      for (const int32_t row : labels[lane].positives) duals_[row].positive.at[lane] = 1;
    }
    rows_.clear();
    int64_t used = 0;
    for (int32_t row = 0; row < X.rows; ++row) {
      if (examples_.weight(row) == 0) continue;
      const int64_t begin = used, room = used + X.length(row) + 2;
      if (std::ssize(entries_) < room) entries_.resize(room + room / 4);
      Entry* next = entries_.data() + used;
      for (int64_t at = X.begin(row), end = X.end(row); at < end; ++at) {
        const int32_t slot = slot_of_[X.indices[at]];
        *next = {slot, X.data[at]};
        next += slot != 0;
      }
      *next++ = {kUp, 1};
      *next++ = {kDown, 1};
      used = next - entries_.data();
      rows_.push_back({begin, used, row, 1 / examples_.weight(row)});
    }
  }

  // One epoch of dual coordinate ascent. Lanes never mix, so every width gives the same bits.
  void ascend(const Terms& terms) {
#if defined(__GNUC__) && defined(__x86_64__)
    const std::string_view name = kernels().name;
    if (name == "avx512") return ascend_avx512(terms);
    if (name == "avx2") return ascend_avx2(terms);
#endif
    ascend_by<4>(terms);
  }

#if defined(__GNUC__) && defined(__x86_64__)
  [[gnu::target("avx512f"), gnu::flatten]] void ascend_avx512(const Terms& terms) {
    ascend_by<16>(terms);
  }
  [[gnu::target("avx2"), gnu::flatten]] void ascend_avx2(const Terms& terms) {
    ascend_by<8>(terms);
  }
#endif

  template <int kWidth>
  void ascend_by(const Terms& given) {
    using Floats = typename Register<kWidth>::Floats;
    constexpr int kParts = kLanes / kWidth;
    const auto parts = [](Vector& vector) { return reinterpret_cast<Floats*>(vector.at); };
    Slot* slots = slots_.data();
    Terms terms = given;
    Vector zero;
    for (const Row& row : rows_) {
      const Entry *first = entries_.data() + row.begin, *last = entries_.data() + row.end;
      Floats products[kParts], squares[kParts], moves[kParts];
      for (int i = 0; i < kParts; ++i) products[i] = squares[i] = parts(zero)[i];
      for (const Entry* entry = first; entry != last; ++entry) {
        Slot& slot = slots[entry->slot];
        for (int i = 0; i < kParts; ++i) {
          const Floats values = entry->value * parts(slot.scales)[i];
          Floats twice_weights = parts(slot.shifted)[i];
          Register<kWidth>::add_magnitude(twice_weights);
          products[i] += values * twice_weights;
          squares[i] += values * values;
        }
      }
      for (int i = 0; i < kParts; ++i) {
        const Floats on = parts(duals_[row.id].positive)[i], off = 1.0f - on;
        const Floats margins =
            on * parts(terms.positive.margins)[i] + off * parts(terms.negative.margins)[i];
        const Floats softness = row.lightness * (on * parts(terms.positive.softness)[i] +
                                                 off * parts(terms.negative.softness)[i]);
        Floats& alpha = parts(duals_[row.id].alpha)[i];
        const Floats slack = margins - (on - off) * products[i] * 0.5f - alpha * softness;
        Floats twice_next = alpha + slack / (squares[i] + softness);
        Register<kWidth>::add_magnitude(twice_next);
        moves[i] = parts(terms.live)[i] * (on - off) * (twice_next * 0.5f - alpha);
        alpha = twice_next * 0.5f;
      }
      for (const Entry* entry = first; entry != last; ++entry) {
        Slot& slot = slots[entry->slot];
        const float value = entry->value;
        for (int i = 0; i < kParts; ++i)
          parts(slot.shifted)[i] += moves[i] * value * parts(slot.scales)[i];
      }
    }
  }

  const Examples& examples_;
  std::vector<int32_t> slot_of_;
  std::vector<Slot> slots_;
  std::vector<Row> rows_;
  std::vector<Entry> entries_;
  std::vector<Dual> duals_;
};

}  // namespace lxc
