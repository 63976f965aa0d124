#include "scorer.hpp"

#include <utility>

#include "budget_search.hpp"
#include "rounded_search.hpp"
#include "small_map.hpp"

namespace lxc {
namespace {

// In postings: the fixed cost of a row, and the work that is handed to a thread at a time.
constexpr double kRowWork = 200, kTaskWork = 1e5;
// A few rows share their labels among threads if each then gets this many codes, which take
// longer to read than a thread takes to wake.
constexpr int64_t kSharedCodes = 1 << 21;

}  // namespace

struct Scorer::Workspace {
  Tile tile;
  Selector selector;
  RoundedSearch rounded;
  BudgetSearch budget;
  std::vector<Ranked> best, more;
  // The places of a row's proposals that the filter allows, and their scores.
  std::vector<int32_t> asked;
  std::vector<float> answers;
  SmallMap listed;
};

struct Scorer::Search {
  const ScorerInput& input;
  const Contest contest;
  std::span<const CsrView> proposals;
  // Takes a row's `best` and `answers`.
  std::function<void(int64_t, Workspace&)> deliver;

  // Calls visit(label, its place or -1) for each of a row's proposals.
  template <class Visit>
  void for_each_proposal(int64_t row, const Visit& visit) const {
    const WeightIndex& index = contest.index;
    for (const CsrView& proposed : proposals) {
      for (int64_t at = proposed.begin(row); at < proposed.end(row); ++at) {
        const int32_t label = proposed.indices[at];
        const int32_t place = label < index.labels() ? index.place_of[label] : -1;
        visit(label, place >= 0 && contest.filter.bounds[place] > -kInfinity ? place : -1);
      }
    }
  }

  void ask(int64_t row, Workspace& work) const {
    work.asked.clear();
    for_each_proposal(row, [&](int32_t, int32_t place) {
      if (place >= 0) work.asked.push_back(place);
    });
    work.answers.resize(work.asked.size());
  }

  void deliver_rounded(int64_t row, Workspace& work) const {
    ask(row, work);
    work.rounded.score(contest.index, input.sparse, row, work.asked, work.answers.data());
    deliver(row, work);
  }
};

Scorer::Scorer(const std::vector<Band>& weights, std::span<const float> intercepts, bool exhaustive,
               const Runner& runner)
    : index_(weights, intercepts, exhaustive, runner) {}

Scorer::~Scorer() = default;

// A workspace whose user throws is dropped, as its sums may not be zero.
template <class Use>
void Scorer::with_workspace(const Use& use) const {
  auto work = workspaces_.take();
  use(*work);
  workspaces_.give(std::move(work));
}

// Calls visit(row, row within the loaded tile, workspace).
template <class Visit>
void Scorer::for_each_row(const ScorerInput& input, const Runner& runner,
                          const Visit& visit) const {
  const int64_t rows = input.sparse.rows, tile = tile_rows(index_);
  const int64_t weights = std::ssize(index_.postings) + index_.head * kBlock * index_.wide / 8;
  const double row_features = static_cast<double>(input.sparse.nnz()) / (rows + 1) + input.width;
  const double feature_work = 1 + static_cast<double>(weights) / (index_.features() + 1);
  const double tile_work = tile * (kRowWork + index_.places() / 4 + row_features * feature_work);
  const int64_t grain = tile * static_cast<int64_t>(1 + kTaskWork / tile_work);
  parallel_for(runner, rows, grain, [&](int64_t begin, int64_t end, int) {
    with_workspace([&](Workspace& work) {
      for (int64_t first = begin; first < end; first += tile) {
        const int64_t last = std::min(first + tile, end);
        work.tile.load(index_, input, first, last);
        for (int64_t row = first; row < last; ++row) visit(row, row - first, work);
      }
    });
  });
}

void Scorer::run(const Search& search, const Runner& runner) const {
  if (RoundedSearch::suits(index_, search.input.sparse, search.contest.ranking.k)) {
    return run_rounded(search, runner);
  }
  for_each_row(search.input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    find_in_row(search, row, tile_row, work);
    search.deliver(row, work);
  });
}

void Scorer::find_in_row(const Search& search, int64_t row, int64_t tile_row,
                         Workspace& work) const {
  const Contest& contest = search.contest;
  const auto runs = work.tile.runs(tile_row);
  const int64_t k = contest.ranking.k;
  search.ask(row, work);
  if (BudgetSearch::suits(contest) &&
      work.budget.search(contest, search.input.sparse, row, runs, work.best)) {
    work.budget.score(index_, work.asked, work.answers.data());
    std::erase_if(work.best, [&](const Ranked& own) { return !contest.ranking.passes(own.score); });
    if (k > BudgetSearch::kFound && std::ssize(work.best) == BudgetSearch::kFound) {
      continue_in_full(search, tile_row, work);
    }
    work.best.resize(std::min<int64_t>(k, std::ssize(work.best)));
    return;
  }
  float* sums = work.tile.sums(index_, tile_row);
  for (size_t i = 0; i < work.asked.size(); ++i) {
    work.answers[i] = sums[work.asked[i]] + index_.intercepts[work.asked[i]];
  }
  work.selector.select(sums, runs, contest, k, work.best);
}

// Continues a budget's labels with those that rank below them. Any that it missed stay out, so
// that a larger k only adds to the end. A model with a budget has no panels to multiply again.
void Scorer::continue_in_full(const Search& search, int64_t tile_row, Workspace& work) const {
  const int64_t k = std::min(search.contest.ranking.k, index_.labels());
  for (int64_t wanted = k + 4 * BudgetSearch::kFound;; wanted *= 2) {
    work.selector.select(work.tile.sums(index_, tile_row), work.tile.runs(tile_row), search.contest,
                         wanted, work.more);
    const auto below = std::upper_bound(work.more.begin(), work.more.end(), work.best.back());
    if (std::ssize(work.more) < wanted || BudgetSearch::kFound + (work.more.end() - below) >= k) {
      work.best.insert(work.best.end(), below, work.more.end());
      return;
    }
  }
}

void Scorer::run_rounded(const Search& search, const Runner& runner) const {
  const CsrView& X = search.input.sparse;
  if (X.rows <= RoundedSearch::kRows && runner.threads > 1 &&
      std::ssize(index_.codes) >= 2 * kSharedCodes) {
    return run_rounded_by_labels(search, runner);
  }
  parallel_for(runner, X.rows, RoundedSearch::kRows, [&](int64_t begin, int64_t end, int) {
    with_workspace([&](Workspace& work) {
      work.rounded.screen(search.contest, X, begin, end, 0, index_.blocks);
      for (int64_t row = begin; row < end; ++row) {
        work.rounded.finish(search.contest, X, row, work.best);
        search.deliver_rounded(row, work);
      }
    });
  });
}

// Each thread finds all rows' best among its share of the labels.
void Scorer::run_rounded_by_labels(const Search& search, const Runner& runner) const {
  const CsrView& X = search.input.sparse;
  const int64_t shares = std::min<int64_t>(runner.threads, std::ssize(index_.codes) / kSharedCodes);
  std::vector<std::vector<Ranked>> found(X.rows * shares);
  parallel_for(runner, shares, 1, [&](int64_t share, int64_t, int) {
    with_workspace([&](Workspace& work) {
      work.rounded.screen(search.contest, X, 0, X.rows, index_.blocks * share / shares,
                          index_.blocks * (share + 1) / shares);
      for (int64_t row = 0; row < X.rows; ++row) {
        work.rounded.finish(search.contest, X, row, found[row * shares + share]);
      }
    });
  });
  with_workspace([&](Workspace& work) {
    Sorter sorter;
    for (int64_t row = 0; row < X.rows; ++row) {
      work.best.clear();
      for (const auto& own : std::span(found).subspan(row * shares, shares)) {
        work.best.insert(work.best.end(), own.begin(), own.end());
      }
      sorter.keep_best(work.best, search.contest.ranking.k);
      search.deliver_rounded(row, work);
    }
  });
}

void Scorer::top(const ScorerInput& input, const Filter& filter, const Ranking& ranking,
                 int32_t* ids, float* scores, const Runner& runner) const {
  const auto deliver = [&](int64_t row, Workspace& work) {
    ranking.write(work.best, ids + row * ranking.k, scores + row * ranking.k);
  };
  run({input, {index_, filter, ranking}, {}, deliver}, runner);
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
  out.cols = index_.labels();
  for (const CsrView& proposed : proposals) out.cols = std::max(out.cols, proposed.cols);
  out.indptr.resize(input.sparse.rows + 1);
  out.allocate(room(input.sparse.rows));
  const Ranking ranking{k};
  Search search{input, {index_, filter, ranking}, proposals, {}};
  search.deliver = [&](int64_t row, Workspace& work) {
    int32_t* labels = out.indices.data() + room(row);
    float* scores = out.data.data() + room(row);
    int64_t count = 0;
    for (const Ranked& own : work.best) labels[count] = own.label(), scores[count++] = own.score;
    if (const int64_t most = room(row + 1) - room(row); most > k) {
      work.listed.reset(most);
      for (const Ranked& own : work.best) work.listed.insert(own.label()) = 0;
      const float* answer = work.answers.data();
      search.for_each_proposal(row, [&](int32_t label, int32_t place) {
        labels[count] = label;
        scores[count] = place < 0 ? absent : *answer++;
        count += std::exchange(work.listed.insert(label), 0) < 0;
      });
    }
    out.indptr[row + 1] = count;
  };
  run(search, runner);
  out.close_gaps(room);
  return out;
}

void Scorer::all(const ScorerInput& input, float* scores, const Runner& runner) const {
  const int64_t labels = index_.labels();
  for_each_row(input, runner, [&](int64_t row, int64_t tile_row, Workspace& work) {
    float* sums = work.tile.sums(index_, tile_row);
    for (int64_t place = 0; place < labels; ++place) {
      scores[row * labels + index_.label_at[place]] = sums[place] + index_.intercepts[place];
    }
    std::fill_n(sums, index_.places(), 0.0f);
  });
}

void to_probabilities(std::span<float> scores, const Link& link, const Runner& runner) {
  parallel_for(runner, std::ssize(scores), 1 << 14, [&](int64_t begin, int64_t end, int) {
    for (float& score : scores.subspan(begin, end - begin)) score = sigmoid(link.logit(score));
  });
}

}  // namespace lxc
