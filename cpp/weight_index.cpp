#include "weight_index.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "gathered.hpp"
#include "ranking.hpp"

namespace lxc {
namespace {

// A feature is wide, and may get a row in the panels, if it weighs on one label in this many.
constexpr int64_t kWideShare = 10, kShortestWide = 5;
// Coded panels pay from this many cells up, if one cell in kCodedShare has a weight.
constexpr int64_t kFewestCoded = 1 << 17, kCodedShare = 8;
// Float panels serve sparse rows better, so they are kept beside coded ones up to this many cells.
constexpr int64_t kMostKeptCells = 1 << 21;
// Weights to a task, which then takes a fraction of a millisecond.
constexpr int64_t kTaskWeights = 1 << 17;
constexpr int kCodes = 1 << kCodeBits;
// Postings are sorted into this many levels of weight, which is as fine as a budget needs.
constexpr int kLevels = 64;

// The labels by falling intercept. A radix sort is stable, so ties stay in order.
std::vector<int32_t> by_falling(std::span<const float> intercepts) {
  constexpr int kDigit = 11;
  std::vector<uint64_t> from, to(intercepts.size());
  for (int32_t label = 0; label < std::ssize(intercepts); ++label) {
    if (!(intercepts[label] < kInfinity)) throw DataError("an intercept is not a finite number");
    from.push_back(Ranked(intercepts[label], label).order);
  }
  for (int shift = 32; shift < 64; shift += kDigit, from.swap(to)) {
    std::array<int32_t, 1 << kDigit> next{};
    for (const uint64_t order : from) ++next[(order >> shift) % next.size()];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    for (const uint64_t order : from) to[next[(order >> shift) % next.size()]++] = order;
  }
  std::vector<int32_t> labels;
  for (const uint64_t order : from) labels.push_back(static_cast<int32_t>(order));
  return labels;
}

class Builder {
 public:
  Builder(WeightIndex& index, const std::vector<Band>& bands, bool exhaustive, const Runner& runner)
      : index_(index), bands_(bands), exhaustive_(exhaustive), runner_(runner) {
    for (const Band& band : bands) features_ += band.matrix.rows, stored_ += band.matrix.nnz();
  }

  void build() {
    mix_palette();
    if (suits_codes()) {
      index_.quads = (features_ + kQuad - 1) / kQuad;
      index_.head = index_.blocks;
    } else {
      choose_head();
    }
    lay_out();
    fill();
    if (index_.quads > 0) measure_codes();
    if (suits_budget() && index_.head == 0) {
      sort_postings();
      store_by_label();
    }
  }

 private:
  // One feature's weights.
  struct Feature {
    const Band& band;
    int64_t begin, end;

    std::span<const int32_t> ids() const {
      return {band.matrix.indices + begin, band.matrix.indices + end};
    }
    float weight(int64_t at) const {
      return band.codes ? band.steps[band.matrix.indices[at]] * band.codes[at]
                        : band.matrix.data[at];
    }
  };

  // Calls visit(feature's number, feature, thread).
  template <class Visit>
  void for_each_feature(const Visit& visit) const {
    int64_t first = 0;
    for (const Band& band : bands_) {
      const CsrView& matrix = band.matrix;
      // Whole quads, as their codes share cache lines.
      const int64_t grain = kQuad * (1 + kTaskWeights / kQuad * matrix.rows / (matrix.nnz() + 1));
      parallel_for(runner_, matrix.rows, grain, [&](int64_t begin, int64_t end, int thread) {
        for (int64_t row = begin; row < end; ++row) {
          visit(first + row, Feature{band, matrix.begin(row), matrix.end(row)}, thread);
        }
      });
      first += matrix.rows;
    }
  }

  bool is_wide(const Feature& feature) const {
    const int64_t count = feature.end - feature.begin;
    return index_.quads > 0 || (count >= kShortestWide && kWideShare * count >= index_.labels());
  }

  bool one_coded_band() const { return bands_.size() == 1 && bands_[0].codes; }

  bool suits_codes() const {
    const int64_t cells = features_ * index_.labels();
    if (!one_coded_band() || features_ > kMostCodedFeatures || cells < kFewestCoded ||
        kCodedShare * stored_ < cells) {
      return false;
    }
    const CsrView& matrix = bands_[0].matrix;
    for (int64_t row = 0; row < matrix.rows; ++row) {  // as a cell holds one code
      if (!rises(Feature{bands_[0], matrix.begin(row), matrix.end(row)}.ids())) return false;
    }
    return true;
  }

  bool suits_budget() const {
    return !exhaustive_ && index_.labels() >= kManyLabels && one_coded_band() &&
           !index_.palette.empty() && features_ <= int64_t{1} << (32 - kCodeBits);
  }

  // A pruned model's labels share a few steps, so every weight that it can have fits a palette.
  void mix_palette() {
    if (index_.places() > int64_t{1} << (32 - kPaletteBits)) return;
    std::vector<float> steps;
    for (const Band& band : bands_) {
      if (!band.codes) return;
      auto& stems = stems_.emplace_back(index_.labels());
      for (int64_t label = 0; label < index_.labels(); ++label) {
        const auto number =
            std::find(steps.begin(), steps.end(), band.steps[label]) - steps.begin();
        if (number == std::ssize(steps)) steps.push_back(band.steps[label]);
        if (steps.size() * kCodes > size_t{1} << kPaletteBits) return;
        stems[label] = static_cast<uint32_t>(index_.place_of[label]) << kPaletteBits |
                       static_cast<uint32_t>(number) << kCodeBits;
      }
    }
    steps.resize((kPaletteMask + 1) / kCodes);
    for (const float step : steps) {
      for (int code = 0; code < kCodes; ++code) {
        index_.palette.push_back(step * static_cast<int8_t>(code));
      }
    }
  }

  // The panels reach as far as it pays. The last count of each thread is its wide features.
  void choose_head() {
    const int64_t blocks = index_.blocks;
    std::vector counts(runner_.threads, std::vector<int64_t>(blocks + 1));
    for_each_feature([&](int64_t, const Feature& feature, int thread) {
      if (!is_wide(feature)) return;
      int64_t* filled = counts[thread].data();
      ++filled[blocks];
      for (const int32_t id : feature.ids()) ++filled[index_.place_of[id] / kBlock];
    });
    const auto total = [&](int64_t at) {
      int64_t sum = 0;
      for (const auto& own : counts) sum += own[at];
      return sum;
    };
    int64_t held = 0;
    for (int64_t block = 0, filled = 0, most = 0; block < blocks; ++block) {
      filled += total(block);
      const int64_t gain = kPostingCost * filled - total(blocks) * kBlock * (block + 1);
      if (gain > most) most = gain, held = filled, index_.head = block + 1;
    }
    if (suits_budget() && 2 * held < stored_) index_.head = 0;  // a budget saves more
  }

  void lay_out() {
    const int64_t reach = index_.head * kBlock;
    reserve_large(index_.lists, features_);
    index_.lists.resize(features_);
    for_each_feature([&](int64_t number, const Feature& feature, int) {
      const bool wide = reach > 0 && is_wide(feature);
      int64_t count = wide ? 0 : feature.end - feature.begin;
      if (wide && reach < index_.labels()) {
        for (const int32_t id : feature.ids()) count += index_.place_of[id] >= reach;
      }
      index_.lists[number] = {0, static_cast<int32_t>(count * index_.posting_words()), wide};
    });
    int64_t words = 0;
    for (auto& list : index_.lists) {
      list.start = std::exchange(words, words + list.words);
      list.panel_row = list.panel_row ? static_cast<int32_t>(index_.wide++) : -1;
    }
    allocate(index_.postings, words + kBlock);
    allocate(index_.codes, index_.blocks * index_.quads * kQuadBytes, kZeroCode);
    const int64_t cells = reach * index_.wide;
    if (index_.quads == 0 || cells <= kMostKeptCells) allocate(index_.panels, cells);
  }

  void fill() {
    for_each_feature([&](int64_t number, const Feature& feature, int) {
      const WeightIndex::List list = index_.lists[number];
      if (list.panel_row >= 0) fill_panels(feature, list.panel_row);
      if (list.words > 0) fill_list(feature, list);
    });
  }

  void fill_panels(const Feature& feature, int64_t row) {
    const int32_t *ids = feature.band.matrix.indices, *place_of = index_.place_of.data();
    const int64_t reach = index_.head * kBlock, wide = index_.wide, quads = index_.quads;
    float* panels = index_.panels.empty() ? nullptr : &index_.panels[row * kBlock];
    const int64_t first = feature.begin, count = feature.end - first;
    const auto place_at = [&](int64_t i) {
      return static_cast<uint32_t>(place_of[ids[first + i]]);
    };
    for_each_gathered(panels ? count : 0, place_at, [&](int64_t i, uint32_t place) {
      if (place < reach)
        panels[place / kBlock * wide * kBlock + place % kBlock] += feature.weight(first + i);
    });
    if (quads == 0) return;
    uint8_t* cells = &index_.codes[row / kQuad * kQuadBytes + row % kQuad];
    const int8_t* codes = feature.band.codes + first;
    for_each_gathered(count, place_at, [=](int64_t i, uint32_t place) {
      cells[place / kBlock * quads * kQuadBytes + place % kBlock * kQuad] =
          static_cast<uint8_t>(codes[i] + kZeroCode);
    });
  }

  void fill_list(const Feature& feature, const WeightIndex::List& list) {
    const int32_t* ids = feature.band.matrix.indices;
    const int64_t reach = list.panel_row < 0 ? 0 : index_.head * kBlock;
    uint32_t *first = &index_.postings[list.start], *to = first;
    uint64_t best = UINT64_MAX;  // the order of the heaviest, with its offset for a label
    const auto weigh = [&](float weight) {
      best = std::min(best, Ranked(weight, static_cast<int32_t>(to - first)).order);
    };
    if (index_.palette.empty()) {
      for (int64_t at = feature.begin; at < feature.end; ++at) {
        if (index_.place_of[ids[at]] < reach) continue;
        weigh(feature.weight(at));
        *to++ = index_.place_of[ids[at]];
        *to++ = std::bit_cast<uint32_t>(feature.weight(at));
      }
    } else {
      const uint32_t* stems = stems_[&feature.band - bands_.data()].data();
      for (int64_t at = feature.begin; at < feature.end; ++at) {
        const uint32_t word = stems[ids[at]] | static_cast<uint8_t>(feature.band.codes[at]);
        if (word >> kPaletteBits < reach) continue;
        weigh(index_.palette[word & kPaletteMask]);
        *to++ = word;
      }
    }
    for (int word = 0; word < index_.posting_words(); ++word) {
      std::swap(first[word], first[static_cast<uint32_t>(best) + word]);
    }
  }

  void place_steps() {
    index_.steps.resize(index_.places());
    for (int64_t place = 0; place < index_.labels(); ++place) {
      index_.steps[place] = bands_[0].steps[index_.label_at[place]];
    }
  }

  void measure_codes() {
    place_steps();
    index_.norms.resize(index_.places());
    const int64_t grain = 1 + kTaskWeights / (index_.quads * kQuadBytes);
    parallel_for(runner_, index_.blocks, grain, [&](int64_t begin, int64_t end, int) {
      for (int64_t block = begin; block < end; ++block) {
        std::array<int32_t, kQuadBytes> squares{};
        const uint8_t* cells = index_.coded_panel(block);
        for (int64_t quad = 0; quad < index_.quads; ++quad, cells += kQuadBytes) {
          for (int i = 0; i < kQuadBytes; ++i) {
            squares[i] += (cells[i] - kZeroCode) * (cells[i] - kZeroCode);
          }
        }
        for (int64_t lane = 0, place = block * kBlock; lane < kBlock; ++lane, ++place) {
          const auto own = squares.begin() + lane * kQuad;
          const auto sum = static_cast<float>(std::accumulate(own, own + kQuad, 0));
          index_.norms[place] = std::abs(index_.steps[place]) * std::sqrt(sum);
        }
      }
    });
  }

  void sort_postings() {
    // Levels are spaced by the square root of the weight, as most weights are small.
    float most = std::numeric_limits<float>::min();
    for (const float weight : index_.palette) most = std::max(most, std::abs(weight));
    std::vector<uint8_t> levels;
    for (const float weight : index_.palette) {
      const float share = std::copysign(std::sqrt(std::abs(weight) / most), weight);
      levels.push_back(std::isfinite(share) ? static_cast<uint8_t>((1 - share) * (kLevels - 1) / 2)
                                            : 0);
    }
    std::vector<std::vector<uint32_t>> copies(runner_.threads);
    for_each_feature([&](int64_t number, const Feature&, int thread) {
      const WeightIndex::List list = index_.lists[number];
      if (list.words * sizeof(uint32_t) <= kLineBytes) return;  // it is read all at once
      uint32_t* words = &index_.postings[list.start];
      auto& copy = copies[thread];
      copy.assign(words, words + list.words);
      std::array<int32_t, kLevels> next{};
      for (const uint32_t word : copy) ++next[levels[word & kPaletteMask]];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
      for (const uint32_t word : copy) words[next[levels[word & kPaletteMask]]++] = word;
    });
  }

  // Each stretch of features counts, then fills, its own stretch of every label's weights.
  void store_by_label() {
    place_steps();
    const int64_t stretches = std::max<int64_t>(stored_ >> 23, std::min(runner_.threads, 8));
    std::vector next(stretches, std::vector<uint32_t>(index_.labels()));
    const auto for_each_list = [&](const auto& visit) {
      parallel_for(runner_, stretches, 1, [&](int64_t stretch, int64_t, int) {
        const auto& lists = index_.lists;
        const auto from = [&](int64_t number) {
          const int64_t word = stored_ * number / stretches;
          return std::partition_point(lists.begin(), lists.end(),
                                      [&](const auto& list) { return list.start < word; });
        };
        for (auto list = from(stretch), last = from(stretch + 1); list != last; ++list) {
          const auto feature = static_cast<uint32_t>(list - lists.begin());
          const uint32_t* words = &index_.postings[list->start];
          visit(std::span(words, words + list->words), feature, next[stretch].data());
        }
      });
    };
    for_each_list([](std::span<const uint32_t> words, uint32_t, uint32_t* counts) {
      for_each_gathered(
          std::ssize(words), [&](int64_t i) { return words[i] >> kPaletteBits; },
          [&](int64_t, uint32_t place) { ++counts[place]; });
    });
    auto& starts = index_.label_starts;
    starts.push_back(0);
    for (int64_t place = 0; place < index_.labels(); ++place) {
      uint32_t count = 0;
      for (auto& own : next) count += std::exchange(own[place], count);
      starts.push_back(starts.back() + count);
    }
    allocate(index_.by_label, stored_);
    for_each_list([&](std::span<const uint32_t> words, uint32_t feature, uint32_t* offsets) {
      const auto claim = [&](int64_t i) {
        const uint32_t place = words[i] >> kPaletteBits;
        return starts[place] + offsets[place]++;
      };
      for_each_gathered(std::ssize(words), claim, [&](int64_t i, int64_t to) {
        index_.by_label[to] = feature << kCodeBits | words[i] % kCodes;
      });
    });
  }

  WeightIndex& index_;
  const std::vector<Band>& bands_;
  const bool exhaustive_;
  const Runner& runner_;
  int64_t features_ = 0, stored_ = 0;
  std::vector<std::vector<uint32_t>> stems_;  // band x label: a posting without its code
};

}  // namespace

WeightIndex::WeightIndex(const std::vector<Band>& bands, std::span<const float> label_intercepts,
                         bool exhaustive, const Runner& runner)
    : label_at(by_falling(label_intercepts)),
      place_of(label_at.size()),
      blocks((labels() + kBlock - 1) / kBlock) {
  for (int32_t place = 0; place < labels(); ++place) {
    place_of[label_at[place]] = place;
    intercepts.push_back(label_intercepts[label_at[place]]);
  }
  Builder(*this, bands, exhaustive, runner).build();
}

}  // namespace lxc
