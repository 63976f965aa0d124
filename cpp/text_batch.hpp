// One pass over a batch of texts: their rows, the names that they hold, and their passages.
#pragma once

#include "featurise.hpp"
#include "names.hpp"

namespace lxc {

struct TextRequest {
  std::vector<const NameMatcher*> matchers = {};
  // Rows with sorted ids, and matches with only their strengths.
  bool for_training = false;
  // A text of over `longest` words is also cut into passages of about `passage` words. 0 is never.
  float longest = 0, passage = 0;
};

struct TextRows {
  Featurised featurised;
  std::vector<float> lengths;   // in words
  std::vector<Findings> found;  // for each matcher
};

struct TextBatch {
  TextRows texts, passages;
  std::vector<int64_t> owners;      // the texts that were cut
  std::vector<int64_t> offsets{0};  // of each one's passages
};

TextBatch read_texts(const Featuriser& featuriser, std::span<const Text> texts,
                     const TextRequest& request, const Runner& runner);

}  // namespace lxc
