#include "evidence.hpp"

#include <algorithm>
#include <cstring>

#include "gathered.hpp"
#include "prefetch.hpp"
#include "rough.hpp"
#include "small_map.hpp"

namespace lxc {
namespace {

constexpr int64_t kRows = 64;  // to a task
// Scores beyond this say no more than it does, and would take the rescorer far from its training.
constexpr float kWildest = 30;
// Support and votes are read as logarithms from about this size up.
constexpr float kFaintest = 0.002f;

float tamed(float score) { return std::min(std::max(score, -kWildest), kWildest); }

// The entries of some labels' rows of Z, as one list. A row has a few, and the end of a loop over
// each row would be mispredicted, so a fixed number are copied and the next row overwrites the
// rest.
struct Links {
  static constexpr int64_t kCopied = 16;

  void list(const CsrView& Z, std::span<const int32_t> labels) {
    const int64_t stored = Z.nnz();
    starts.resize(labels.size()), lengths.resize(labels.size());
    count = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
      const bool known = labels[i] < Z.rows;
      starts[i] = known ? Z.begin(labels[i]) : 0;
      count += lengths[i] = known ? Z.length(labels[i]) : 0;
    }
    if (const auto room = static_cast<size_t>(count + kCopied); owners.size() < room) {
      owners.resize(2 * room), landmarks.resize(2 * room), weights.resize(2 * room);
    }
    int64_t to = 0;
    for (int32_t owner = 0; owner < std::ssize(labels); ++owner) {
      const int64_t from = starts[owner], length = lengths[owner];
      const auto copy = [&](int64_t entries) {
        std::fill_n(&owners[to], entries, owner);
        std::memcpy(&landmarks[to], Z.indices + from, entries * sizeof(int32_t));
        std::memcpy(&weights[to], Z.data + from, entries * sizeof(float));
      };
      if (length <= kCopied && from + kCopied <= stored) {
        copy(kCopied);
      } else if (length > 0) {
        copy(length);
      }
      to += length;
    }
  }

  int64_t count = 0;
  std::vector<int64_t> starts, lengths;
  std::vector<int32_t> owners, landmarks;
  std::vector<float> weights;
};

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

void describe_landmarks(const CsrView& shortlist, int64_t leading, const LandmarkMap& map,
                        float* planes, const Runner& runner) {
  const CsrView& Z = map.by_label;
  float *forward = planes, *reverse = planes + shortlist.nnz();
  parallel_for(runner, shortlist.rows, kRows, [&](int64_t begin, int64_t end, int) {
    struct Voice {
      float chance, rows;  // the second is the chance times the landmark's training rows
    };
    std::vector<Voice> all(Z.cols + 1);
    Voice* voices = all.data() + 1;  // labels that are no landmarks write to voices[-1]
    std::vector<Voice> sums;
    Links links;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = shortlist.begin(row), last = shortlist.end(row);
      const int64_t speakers = std::min(last, first + leading);
      links.list(Z, {shortlist.indices + first, shortlist.indices + last});
      // The plane holds the chances until it is filled.
      for (int64_t at = first; at < speakers; ++at) forward[at] = tamed(shortlist.data[at]);
      for (int64_t at = first; at < speakers; ++at) forward[at] = rough_sigmoid(forward[at]);
      const int32_t* labels = shortlist.indices + first;
      const auto number = [&](int64_t i) { return map.numbers[labels[i]]; };
      for_each_gathered(speakers - first, number, [&](int64_t i, int32_t landmark) {
        const float chance = forward[first + i];
        voices[landmark] = {chance, chance * static_cast<float>(map.counts[labels[i]])};
      });
      sums.assign(last - first, {});
      const int32_t *owners = links.owners.data(), *landmarks = links.landmarks.data();
      const float* weights = links.weights.data();
      for_each_gathered(
          links.count, [&](int64_t i) { return owners[i]; },
          [&](int64_t i, int32_t owner) {
            const Voice voice = voices[landmarks[i]];
            Voice& sum = sums[owner];
            sum = {sum.chance + weights[i] * voice.chance, sum.rows + weights[i] * voice.rows};
          });
      for (int64_t i = 0; i < last - first; ++i) {
        forward[first + i] = sums[i].chance;
        reverse[first + i] = sums[i].rows / (1 + static_cast<float>(map.counts[labels[i]]));
      }
      for_each_gathered(speakers - first, number,
                        [&](int64_t, int32_t landmark) { voices[landmark] = {}; });
    }
    for (float* plane : {forward, reverse}) {
      for (int64_t at = shortlist.begin(begin), stop = shortlist.begin(end); at < stop; ++at) {
        plane[at] = std::copysign(rough_log2(1 + std::abs(plane[at]) / kFaintest), plane[at]);
      }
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
