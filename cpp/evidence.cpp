#include "evidence.hpp"

#include <algorithm>

#include "prefetch.hpp"
#include "rough.hpp"
#include "small_map.hpp"

namespace lxc {
namespace {

constexpr int64_t kRows = 64;  // to a task

}  // namespace

Findings stack(std::vector<Findings>& chunks, int64_t cols) {
  Findings out;
  std::vector<Csr> labels;
  size_t numbers = 0;
  for (const Findings& chunk : chunks) numbers += chunk.numbers.size();
  reserve_large(out.numbers, numbers);
  for (Findings& chunk : chunks) {
    labels.push_back(std::move(chunk.labels));
    out.numbers.insert(out.numbers.end(), chunk.numbers.begin(), chunk.numbers.end());
    out.notes.insert(out.notes.end(), chunk.notes.begin(), chunk.notes.end());
    chunk = Findings();
  }
  out.labels = stack(labels, cols);
  return out;
}

Csr strongest(const CsrView& found, std::span<const float> bias, int64_t most,
              const Runner& runner) {
  Csr out;
  out.cols = found.cols;
  for (int64_t row = 0; row < found.rows; ++row) {
    out.indptr.push_back(out.indptr.back() + std::min(found.length(row), most));
  }
  out.allocate(out.indptr.back());
  parallel_for(runner, found.rows, kRows, [&](int64_t begin, int64_t end, int) {
    std::vector<Ranked> best;
    std::vector<float> merits;
    for (int64_t row = begin; row < end; ++row) {
      merits.clear();
      for (int64_t at = found.begin(row); at < found.end(row); ++at) {
        merits.push_back(found.data[at] + (bias.empty() ? 0 : bias[found.indices[at]]));
      }
      const int64_t count = std::ssize(merits);
      Ranked weakest(kLowest, INT32_MAX);
      if (count > most) {
        best.clear();
        for (int32_t i = 0; i < count; ++i) best.emplace_back(merits[i], i);
        std::nth_element(best.begin(), best.begin() + (most - 1), best.end());
        weakest = best[most - 1];
      }
      int64_t to = out.indptr[row];
      for (int32_t i = 0; i < count && to < out.indptr[row + 1]; ++i) {
        out.indices[to] = found.indices[found.begin(row) + i];
        out.data[to] = found.data[found.begin(row) + i];
        to += count <= most || !(weakest < Ranked(merits[i], i));
      }
    }
  });
  return out;
}

void describe_context(const CsrView& shortlist, int64_t leading, std::span<const float> lengths,
                      std::span<const int32_t> counts, float* planes, const Runner& runner) {
  const int64_t stride = shortlist.nnz();
  parallel_for(runner, shortlist.rows, kRows, [&](int64_t begin, int64_t end, int) {
    float *scores = planes, *gaps = scores + stride, *ranks = gaps + stride, *sums = ranks + stride;
    float *sizes = sums + stride, *seen = sizes + stride, *unseen = seen + stride;
    const int64_t from = shortlist.begin(begin), to = shortlist.begin(end);
    for (int64_t at = from; at < to; ++at) scores[at] = tamed(shortlist.data[at]);
    for (int64_t at = from; at < to; ++at) sums[at] = rough_sigmoid(scores[at]);
    for (int64_t at = from; at < to; ++at) {
      seen[at] = static_cast<float>(counts[shortlist.indices[at]]);
    }
    for (int64_t at = from; at < to; ++at) unseen[at] = seen[at] == 0 ? 1.0f : 0.0f;
    for (int64_t at = from; at < to; ++at) seen[at] = rough_log2(1 + seen[at]);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = shortlist.begin(row);
      const auto count = static_cast<int32_t>(shortlist.length(row));
      if (count == 0) continue;
      const auto ranked = static_cast<int32_t>(std::min<int64_t>(leading, count));
      float sum = kFaintest;
      for (int32_t i = 0; i < ranked; ++i) sum += sums[first + i];
      const float best = scores[first];
      for (int32_t i = 0; i < count; ++i) gaps[first + i] = best - scores[first + i];
      for (int32_t i = 0; i < count; ++i) {
        ranks[first + i] = rough_log2(static_cast<float>(1 + std::min(i, ranked)));
      }
      std::fill_n(sums + first, count, rough_log2(sum));
      std::fill_n(sizes + first, count, rough_log2(1 + lengths[row]));
    }
  });
}

Findings vote(const int32_t* nearest, const float* cosines, int64_t rows, int64_t k,
              const CsrView& labels, const Runner& runner) {
  std::vector<Findings> chunks((rows + kRows - 1) / kRows);
  parallel_for(runner, rows, kRows, [&](int64_t begin, int64_t end, int) {
    Findings out;
    SmallMap places;
    std::vector<float> closest;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = row * k;
      int64_t last = first, ballots = 0;
      for (; last < first + k && cosines[last] > 0; ++last) ballots += labels.length(nearest[last]);
      places.reset(ballots);
      closest.clear();
      const size_t start = out.labels.data.size();
      float total = 0;
      for (int64_t at = first; at < last; ++at) {
        const float weight = cosines[at] * cosines[at] * cosines[at];
        total += weight;
        for (int64_t y = labels.begin(nearest[at]); y < labels.end(nearest[at]); ++y) {
          int32_t& place = places.insert(labels.indices[y]);
          if (place < 0) {
            place = static_cast<int32_t>(closest.size());
            closest.push_back(cosines[at]);
            out.labels.push(labels.indices[y], 0);
          }
          out.labels.data[start + place] += weight;
        }
      }
      for (size_t place = 0; place < closest.size(); ++place) {
        float& votes = out.labels.data[start + place];
        const float share = std::sqrt(votes / std::max(total, 1e-30f));
        votes = rough_log2(1 + votes / kFaintest);
        out.numbers.insert(out.numbers.end(), {votes, share, closest[place], cosines[first]});
      }
      out.labels.end_row();
    }
    chunks[begin / kRows] = std::move(out);
  });
  return stack(chunks, labels.cols);
}

void describe_findings(const CsrView& shortlist, const FoundNumbers& found, float* planes,
                       const Runner& runner) {
  const int64_t stride = shortlist.nnz(), own = found.width + found.label_width;
  parallel_for(runner, shortlist.rows, kRows, [&](int64_t begin, int64_t end, int) {
    for (int64_t plane = 0; plane <= own; ++plane) {
      float* numbers = planes + plane * stride;
      std::fill(numbers + shortlist.begin(begin), numbers + shortlist.begin(end), 0.0f);
    }
    const CsrView& labels = found.labels;
    const auto merit = [&](int64_t at) {
      return labels.data[at] + (found.bias.empty() ? 0 : found.bias[labels.indices[at]]);
    };
    SmallMap places;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = shortlist.begin(row);
      places.reset(shortlist.length(row));
      for (int32_t i = 0; i < shortlist.length(row); ++i) {
        places.insert(shortlist.indices[first + i]) = i;
      }
      float best = kLowest;
      for (int64_t at = labels.begin(row); at < labels.end(row); ++at) {
        prefetch(found.by_label + labels.indices[at] * found.label_width);
        best = std::max(best, merit(at));
      }
      for (int64_t at = labels.begin(row); at < labels.end(row); ++at) {
        const int32_t label = labels.indices[at], place = places.find(label);
        if (place < 0) continue;
        float* out = planes + first + place;
        for (int64_t i = 0; i < found.width; ++i, out += stride) {
          *out = found.numbers[at * found.width + i];
        }
        for (int64_t i = 0; i < found.label_width; ++i, out += stride) {
          *out = found.by_label[label * found.label_width + i];
        }
        *out = best - merit(at);
      }
    }
  });
}

void cut(const CsrView& shortlist, std::span<const bool> allowed, const Ranking& ranking,
         int32_t* ids, float* scores, const Runner& runner) {
  parallel_for(runner, shortlist.rows, kRows, [&](int64_t begin, int64_t end, int) {
    std::vector<Ranked> best;
    Sorter sorter;
    for (int64_t row = begin; row < end; ++row) {
      const int32_t* labels = shortlist.indices + shortlist.begin(row);
      const float* own = shortlist.data + shortlist.begin(row);
      const auto at = [&](int64_t i) {
        return std::pair(labels[i], allowed[labels[i]] ? own[i] : -kInfinity);
      };
      ranking.enter(shortlist.length(row), at, best);
      sorter.keep_best(best, ranking.k);
      ranking.write(best, ids + row * ranking.k, scores + row * ranking.k);
    }
  });
}

void extend(const CsrView& others, std::span<const int64_t> rows, const Ranking& ranking,
            int32_t* ids, float* scores, const Runner& runner) {
  parallel_for(runner, others.rows, kRows, [&](int64_t begin, int64_t end, int) {
    SmallMap given;
    for (int64_t row = begin; row < end; ++row) {
      int64_t to = rows[row] * ranking.k;
      const int64_t stop = to + ranking.k;
      given.reset(std::find(ids + to, ids + stop, -1) - (ids + to));
      for (; to < stop && ids[to] >= 0; ++to) given.insert(ids[to]) = 0;
      for (int64_t at = others.begin(row); at < others.end(row) && to < stop; ++at) {
        if (given.find(others.indices[at]) >= 0 || !ranking.passes(others.data[at])) continue;
        ids[to] = others.indices[at];
        scores[to++] = ranking.reported(others.data[at]);
      }
    }
  });
}

}  // namespace lxc
