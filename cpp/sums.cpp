#include "sums.hpp"

#include "gathered.hpp"
#include "prefetch.hpp"

namespace lxc {
namespace {

// With more features than this, their lists leave the cache and are fetched ahead.
constexpr int64_t kCachedLists = 1 << 14;
// A list is fetched in this many even steps of up to a line. The processor finds the rest.
constexpr int64_t kProbes = 8, kLineWords = kLineBytes / sizeof(uint32_t);
// A tile gets a group of rows for each 2^17 floats of panel (what the second-level cache holds).
constexpr int kCachedPanelBits = 17;
constexpr int64_t kMostGroups = 8;
// Panels that all rows of a tile pass over before the next: what the widest kernel takes at once.
constexpr int64_t kPanelsAtOnce = 6;
// Rows go one at a time where panels cover under a sixteenth of the labels, or sums leave the
// cache.
constexpr int64_t kTiledShare = 16;

// Asks for the postings of a row, and for where those of the next one lie.
void fetch_ahead(const WeightIndex& index, const CsrView& X, int64_t row) {
  if (row >= X.rows) return;
  const WeightIndex::List* lists = index.lists.data();
  for (int64_t at = X.begin(row), last = X.end(row); at < last; ++at) {
    const WeightIndex::List list = lists[X.indices[at]];
    const uint32_t* first = index.postings.data() + list.start;
    const int64_t reach = std::min<int64_t>(list.words, kProbes * kLineWords);
    for (int64_t probe = 0; probe <= kProbes; ++probe) prefetch(first + reach * probe / kProbes);
  }
  if (row + 1 == X.rows) return;
  for (int64_t at = X.end(row), last = X.end(row + 1); at < last; ++at)
    prefetch(lists + X.indices[at]);
}

void add_plain(const Run& run, float* sums) {
  const uint32_t* words = run.begin;
  const float x = run.x;
  for_each_gathered<4>((run.end - words) / 2, [&](int64_t i) { return words[2 * i]; },
                       [&](int64_t i, uint32_t place) {
                         sums[place] += x * std::bit_cast<float>(words[2 * i + 1]);
                       });
}

}  // namespace

int64_t tile_rows(const WeightIndex& index) {
  if (index.wide == 0 || kTiledShare * index.head < index.blocks || index.labels() > kManyLabels) {
    return 1;
  }
  const int64_t cells = index.head * kBlock * index.wide;
  return kRowGroup * std::clamp<int64_t>(cells >> kCachedPanelBits, 1, kMostGroups);
}

void Tile::load(const WeightIndex& index, const ScorerInput& input, int64_t begin, int64_t end) {
  const CsrView& X = input.sparse;
  const size_t most = X.indptr[end] - X.indptr[begin] + (end - begin) * input.width;
  if (runs_.size() < most) {
    runs_.resize(most);
    wide_.allocate(most);
  }
  run_starts_.assign(1, 0);
  wide_.indptr.resize(1);
  const WeightIndex::List* lists = index.lists.data();
  const uint32_t* postings = index.postings.data();
  Run* runs = runs_.data();
  int32_t* wide_ids = wide_.indices.data();
  float* wide_values = wide_.data.data();
  int64_t n_runs = 0, n_wide = 0;
  for (int64_t row = begin; row < end; ++row) {
    // Every feature is written to both lists, and those that do not belong are then squeezed out.
    Run* own_runs = runs + n_runs;
    int32_t* own_ids = wide_ids + n_wide;
    float* own_values = wide_values + n_wide;
    int64_t count = 0, listed = 0, wide = 0;
    const auto add = [&](int64_t feature, float x) {
      const WeightIndex::List list = lists[feature];
      own_ids[count] = list.panel_row;
      own_values[count] = x;
      own_runs[count++] = {postings + list.start, postings + list.start + list.words, x};
      wide += list.panel_row >= 0;
      listed += list.words > 0;
    };
    for (int64_t at = X.begin(row), last = X.end(row); at < last; ++at)
      add(X.indices[at], X.data[at]);
    for (int64_t j = 0; j < input.width; ++j) add(X.cols + j, input.dense[row * input.width + j]);
    int64_t to = 0;
    for_each_gathered(
        listed > 0 && listed < count ? count : 0,
        [&](int64_t i) { return int64_t{own_runs[i].begin != own_runs[i].end}; },
        [&](int64_t i, int64_t kept) { own_runs[to] = own_runs[i], to += kept; });
    to = 0;
    for_each_gathered(
        wide > 0 && wide < count ? count : 0, [&](int64_t i) { return own_ids[i]; },
        [&](int64_t i, int32_t id) {
          own_ids[to] = id, own_values[to] = own_values[i], to += id >= 0;
        });
    n_runs += listed;
    n_wide += wide;
    run_starts_.push_back(n_runs);
    wide_.indptr.push_back(n_wide);
  }
  // No call has fetched the first row ahead, and a budget reads few of the postings.
  for (int64_t i = 0; (begin == 0 || !index.by_label.empty()) && i < n_runs; ++i)
    prefetch(runs[i].begin);
  if (index.features() > kCachedLists && index.by_label.empty()) fetch_ahead(index, X, end);
  if (const size_t needed = (end - begin) * index.places(); sums_.size() < needed)
    sums_.resize(needed);
  if (n_wide > 0) multiply(index, end - begin);
}

void Tile::multiply(const WeightIndex& index, int64_t rows) {
  const Kernels& kernel = kernels();
  const CsrView wide = wide_.view();
  const int64_t stride = index.places();
  // Both kernels add in the order of the ids, so rows in any other order must not be grouped.
  bool dense = 2 * wide.nnz() > rows * index.wide;
  for (int64_t row = 0; dense && row < rows; ++row) {
    dense = rises({wide.indices + wide.begin(row), wide.indices + wide.end(row)});
  }
  const int64_t grouped = dense ? rows - rows % kRowGroup : 0;
  groups_.assign(grouped * index.wide, 0.0f);
  for (int64_t row = 0; row < grouped; ++row) {
    float* group = groups_.data() + (row - row % kRowGroup) * index.wide + row % kRowGroup;
    for (int64_t at = wide.begin(row); at < wide.end(row); ++at) {
      group[wide.indices[at] * kRowGroup] = wide.data[at];
    }
  }
  const bool coded = index.panels.empty();
  if (coded) decoded_.resize(index.quads * kQuad * kBlock);
  for (int64_t first = 0; first < index.head; first += kPanelsAtOnce) {
    const int64_t last = std::min(index.head, first + kPanelsAtOnce);
    for (int64_t block = first; grouped > 0 && block < last; ++block) {
      const float* panel = coded ? decoded_.data() : &index.panels[block * index.wide * kBlock];
      if (coded)
        kernel.decode(index.coded_panel(block), &index.steps[block * kBlock], index.quads,
                      decoded_.data());
      for (int64_t row = 0; row < grouped; row += kRowGroup) {
        kernel.multiply_rows(panel, &groups_[row * index.wide], index.wide,
                             &sums_[row * stride + block * kBlock], stride);
      }
    }
    for (int64_t row = grouped; row < rows; ++row) {
      const int32_t* ids = wide.indices + wide.begin(row);
      const float* x = wide.data + wide.begin(row);
      float* out = &sums_[row * stride];
      if (!coded) {
        kernel.multiply_panels(&index.panels[first * index.wide * kBlock], last - first, index.wide,
                               ids, x, wide.length(row), out + first * kBlock);
      }
      for (int64_t block = first; coded && block < last; ++block) {
        kernel.multiply_codes(index.coded_panel(block), &index.steps[block * kBlock], ids, x,
                              wide.length(row), out + block * kBlock);
      }
    }
  }
}

float* Tile::sums(const WeightIndex& index, int64_t row) {
  float* sums = sums_.data() + row * index.places();
  const auto own = runs(row);
  if (index.palette.empty()) {
    for (const Run& run : own) add_plain(run, sums);
  } else if (!own.empty()) {
    kernels().add_postings(own.data(), std::ssize(own), index.palette.data(), sums);
  }
  return sums;
}

}  // namespace lxc
