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

// Texts to a task: about 50,000 characters.
int64_t grain_of(std::span<const Text> texts);

// The terms that at least `min_count` texts hold.
Vocabulary count_terms(std::span<const Text> texts, const TextRules& rules, int64_t min_count,
                       const Runner& runner);

// The distinct terms of one text, in order of first use.
class Bag {
 public:
  struct Item {
    uint64_t hash;
    Term term;
    int32_t uses;
    float count;  // the sum of its uses' weights
  };

  // `terms` are the tokeniser's latest. The result holds until the next call.
  std::span<const Item> fill(const Tokeniser& tokeniser, std::span<const Term> terms);

 private:
  std::vector<uint64_t> hashes_;
  TermTable<size_t> places_;
  std::vector<Item> items_;
};

struct Featurised {
  Csr rows;  // a text with no known word or stem gives an empty row
  int64_t words = 0, unknown_words = 0;
};

// Safe to call from many threads.
class Featuriser final : public WordUse {
 public:
  struct Feature {
    int32_t id = -1;
    float weight = 0;
  };

  // One thread's memory. It must not outlive the featuriser.
  struct Workspace {
    explicit Workspace(const Featuriser& featuriser) : tokeniser(featuriser.rules_, featuriser) {}

    Tokeniser tokeniser;
    Bag bag;
    std::vector<Feature> row, spare;
  };

  // `terms` as in Vocabulary, with one idf each. Other terms have `unknown_idf`, and still count
  // toward a row's length.
  Featuriser(std::string_view terms, std::span<const float> idf, float unknown_idf,
             const TextRules& rules);

  int64_t width() const { return width_; }

  // Adds one row to `out`, for what work.tokeniser's split or select has just returned.
  void add_row(std::span<const Term> terms, bool sorted, Workspace& work, Featurised& out) const;

  float idf(std::string_view word) const override;
  float unknown_idf() const override { return unknown_idf_; }
  bool is_title_word(std::string_view word) const override;

 private:
  TermTable<Feature> features_;
  int64_t width_;
  float unknown_idf_;
  TextRules rules_;
};

}  // namespace lxc
