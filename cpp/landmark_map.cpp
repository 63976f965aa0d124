#include "landmark_map.hpp"

#include <cmath>

#include "evidence.hpp"
#include "prefetch.hpp"
#include "rough.hpp"

namespace lxc {
namespace {

constexpr int64_t kRows = 128;  // to a task, which clears a voice for every landmark

}  // namespace

LandmarkMap::LandmarkMap(const CsrView& by_label, std::span<const int32_t> numbers,
                         std::span<const int32_t> counts)
    : landmarks_(by_label.cols) {
  for (int64_t label = 0; label < std::ssize(counts); ++label) {
    const auto first = static_cast<int32_t>(lines_.size());
    for (int64_t i = 0; label < by_label.rows && i < by_label.length(label); ++i) {
      if (i % kLinks == 0) lines_.push_back({});
      lines_.back().landmarks[i % kLinks] = by_label.indices[by_label.begin(label) + i];
      lines_.back().weights[i % kLinks] = by_label.data[by_label.begin(label) + i];
    }
    labels_.push_back({first, static_cast<int32_t>(lines_.size()), numbers[label],
                       static_cast<float>(counts[label])});
  }
  lines_.resize(lines_.size() + 2);  // as two are fetched ahead for any label
}

LandmarkMap::Voice LandmarkMap::heard_by(const Label& label, const Voice* voices) const {
  constexpr int kSums = 4;
  Voice sums[kSums] = {};
  for (const Line *line = &lines_[label.first], *end = &lines_[label.last]; line != end; ++line) {
    for (int i = 0; i < kLinks; ++i) {
      const Voice voice = voices[line->landmarks[i]];
      sums[i % kSums].chance += line->weights[i] * voice.chance;
      sums[i % kSums].rows += line->weights[i] * voice.rows;
    }
  }
  return {(sums[0].chance + sums[2].chance) + (sums[1].chance + sums[3].chance),
          (sums[0].rows + sums[2].rows) + (sums[1].rows + sums[3].rows)};
}

void LandmarkMap::describe(const CsrView& shortlist, int64_t leading, float* planes,
                           const Runner& runner) const {
  float *forward = planes, *reverse = planes + shortlist.nnz();
  parallel_for(runner, shortlist.rows, kRows, [&](int64_t begin, int64_t end, int) {
    std::vector<Voice> all(landmarks_ + 1);
    Voice* voices = all.data() + 1;  // labels that are no landmarks write to voices[-1]
    const int64_t from = shortlist.begin(begin), to = shortlist.begin(end);
    std::vector<Label> listed(to - from);
    const auto label_at = [&](int64_t at) -> Label& { return listed[at - from]; };
    for (int64_t at = from; at < to; ++at) label_at(at) = labels_[shortlist.indices[at]];
    // The plane holds the chances until it is filled.
    for (int64_t at = from; at < to; ++at) forward[at] = tamed(shortlist.data[at]);
    for (int64_t at = from; at < to; ++at) forward[at] = rough_sigmoid(forward[at]);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t first = shortlist.begin(row), last = shortlist.end(row);
      const int64_t speakers = std::min(last, first + leading);
      for (int64_t at = first; at < speakers; ++at) {
        voices[label_at(at).number] = {forward[at], forward[at] * label_at(at).rows};
      }
      for (int64_t at = first; at < last; ++at) {
        const Line* ahead = &lines_[label_at(std::min(at + 8, to - 1)).first];
        prefetch(ahead), prefetch(ahead + 1);
        const Voice sum = heard_by(label_at(at), voices);
        forward[at] = sum.chance;
        reverse[at] = sum.rows / (1 + label_at(at).rows);
      }
      for (int64_t at = first; at < speakers; ++at) voices[label_at(at).number] = {};
    }
    for (float* plane : {forward, reverse}) {
      for (int64_t at = from; at < to; ++at) {
        plane[at] = std::copysign(rough_log2(1 + std::abs(plane[at]) / kFaintest), plane[at]);
      }
    }
  });
}

}  // namespace lxc
