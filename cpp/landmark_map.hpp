// Z as the second stage reads it: what a row's likely landmarks say of its candidates.
#pragma once

#include "sparse.hpp"

namespace lxc {

class LandmarkMap {
 public:
  static constexpr int64_t kNumbers = 2;

  // `by_label` is Z transposed. For each label, `numbers` has its place among the landmarks or -1,
  // and `counts` its training rows.
  LandmarkMap(const CsrView& by_label, std::span<const int32_t> numbers,
              std::span<const int32_t> counts);

  int64_t labels() const { return std::ssize(labels_); }

  // Fills two planes, as in evidence.hpp: the leading landmarks' probabilities times Z, and the
  // same in the reverse direction, weighted by the share of the label's rows that each explains.
  void describe(const CsrView& shortlist, int64_t leading, float* planes,
                const Runner& runner) const;

 private:
  // A label's weights fill whole cache lines, so that loops over them are short and regular.
  static constexpr int kLinks = 8;
  struct alignas(64) Line {
    int32_t landmarks[kLinks];
    float weights[kLinks];
  };
  struct Label {
    int32_t first, last;  // lines
    int32_t number;
    float rows;
  };
  struct Voice {
    float chance, rows;  // the second is the chance times the landmark's training rows
  };

  Voice heard_by(const Label& label, const Voice* voices) const;

  int64_t landmarks_;
  std::vector<Label> labels_;
  std::vector<Line> lines_;
};

}  // namespace lxc
