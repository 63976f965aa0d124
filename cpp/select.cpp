#include "select.hpp"

#include <queue>
#include <utility>

#include "row_sums.hpp"

namespace lxc {
namespace {

template <class Visit>
void each_edge(const LabelGraph& graph, int64_t label, RowSums<int32_t>& sums, Visit&& visit) {
  const auto count = static_cast<double>(graph.by_label.length(label));
  const auto rows = static_cast<double>(graph.labels.rows);
  sums.each(graph.labels, graph.by_label, label, [&](int32_t other, double both) {
    const double excess = both - count * static_cast<double>(graph.by_label.length(other)) / rows;
    if (other != label && excess > 0) {
      visit(other, excess * graph.scales[label] * graph.scales[other]);
    }
  });
}

}  // namespace

std::vector<double> degrees(const LabelGraph& graph, const Runner& runner) {
  std::vector<double> totals(graph.labels.cols);
  for_each_label<int32_t>(runner, graph.labels.cols, 32, [&](int64_t label, auto& sums) {
    double total = 0;
    each_edge(graph, label, sums, [&](int32_t, double weight) { total += weight; });
    totals[label] = total;
  });
  return totals;
}

std::vector<int32_t> lazy_greedy(const LabelGraph& graph, std::vector<double> gains, double penalty,
                                 int64_t count, const Runner& runner) {
  using Candidate = std::pair<double, int32_t>;  // gain when queued, negated id
  std::vector<Candidate> all(gains.size());
  for (size_t label = 0; label < all.size(); ++label) {
    all[label] = {gains[label], -static_cast<int32_t>(label)};
  }
  std::priority_queue<Candidate> queue({}, std::move(all));
  std::vector<int32_t> chosen(count);
  RowSums<int32_t> sums;
  // The steps depend on each other; one thread runs them, through the loop that polls for Ctrl-C.
  parallel_for({1, runner.poll}, count, 1, [&](int64_t step, int64_t, int) {
    // Gains only fall, so a candidate at the top whose gain is current beats every other.
    while (queue.top().first > gains[-queue.top().second]) {
      const int32_t negated = queue.top().second;
      queue.pop();
      queue.emplace(gains[-negated], negated);
    }
    chosen[step] = -queue.top().second;
    queue.pop();
    each_edge(graph, chosen[step], sums,
              [&](int32_t other, double weight) { gains[other] -= penalty * weight; });
  });
  return chosen;
}

}  // namespace lxc
