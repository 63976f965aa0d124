// Sublinear TF-IDF rows of unit length from texts.
#pragma once

#include <span>

#include "sparse.hpp"
#include "term_table.hpp"
#include "tokenise.hpp"

namespace lxc {

struct Vocabulary {
  std::string terms;            // in byte order, each followed by a newline
  std::vector<int64_t> counts;  // texts that hold each
};

// The terms that at least `min_count` texts hold.
Vocabulary count_terms(std::span<const Text> texts, bool bigrams, int64_t min_count,
                       const Runner& runner);

struct TextSettings {
  bool bigrams;
  float title_weight;  // times that a title word counts
  float unknown_idf;   // terms outside the vocabulary still count toward a row's length
};

struct Featurised {
  Csr rows;  // a text with no known word or stem gives an empty row
  int64_t words = 0, unknown_words = 0;
};

// Safe to call from many threads.
class Featuriser {
 public:
  // `terms` as in Vocabulary, with one idf each.
  Featuriser(std::string_view terms, std::span<const float> idf, const TextSettings& settings);

  Featurised transform(std::span<const Text> texts, bool sorted, const Runner& runner) const;

 private:
  struct Feature {
    int32_t id = -1;
    float weight = 0;
  };
  static constexpr int32_t kUsualCounts = 24;

  float sublinear(int32_t count, int32_t in_title) const;
  float frequency(int32_t count, int32_t in_title) const;  // sublinear, looked up where it can be

  float frequencies_[kUsualCounts][kUsualCounts] = {};
  TermTable<Feature> features_;
  int64_t width_;
  TextSettings settings_;
};

}  // namespace lxc
