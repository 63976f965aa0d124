// Sums up, for each label, where its names occur in a text. A saved model depends on every rule
// here.
#pragma once

#include <span>
#include <vector>

#include "evidence.hpp"
#include "name_index.hpp"
#include "pool.hpp"
#include "small_map.hpp"

namespace lxc {

enum NameKind : uint8_t { kSynonym = 1, kOtherLanguage = 2, kTitlesOnly = 4 };

// What is known of a label's matches in one text.
enum MatchNumber {
  kMatched,      // 1
  kStrength,     // the log of their sum, each weighted by its fit, its place and the title
  kCount,        // log
  kSpread,       // from the first to the last, as a share of the text
  kFirstPlace,   // log
  kTitleFit,     // the best fit in the title
  kTitleShare,   // of the title's words
  kFit,          // the best fit, which is 1 for the exact words in their order
  kBySynonym,    // the rest describe the best match
  kByLanguage,   // in another language than the one shown
  kNameWords,    // log
  kNameLetters,  // log
  kCovered,      // the share of the matches that lie inside a longer name's
  kMatchNumbers
};

// Safe to call from many threads, each with one of its `workspaces`.
class NameMatcher {
 public:
  // Each name has a label below `n_labels`, and a mask of NameKind.
  NameMatcher(std::span<const Text> names, std::span<const int32_t> labels,
              std::span<const uint8_t> kinds, int64_t n_labels, const Runner& runner);

  int64_t labels() const { return n_labels_; }

  class Workspace {
    friend class NameMatcher;
    struct Summary {
      const NameIndex::Hit* best;
      NameIndex::Hit* latest;
      float best_worth, strength, count, covered, title_fit, title_words, fit;
      int32_t first, last;
    };
    NameIndex::Workspace anywhere, in_titles;
    std::vector<NameIndex::Hit> hits;
    std::vector<uint8_t> longest;  // for each word, the most words of a name that covers it
    std::vector<Summary> summaries;
    SmallMap seen;
  };

  Pool<Workspace>& workspaces() const { return workspaces_; }

  // Appends a row to `out` for some of the tokeniser's words. Its notes are the best match's name,
  // first word and last word. Without `in_full` it has only the labels and their strengths.
  void match(const Tokeniser& tokeniser, std::span<const Term> words, bool in_full, Workspace& work,
             Findings& out) const;

 private:
  int64_t n_labels_;
  NameIndex anywhere_, in_titles_;
  mutable Pool<Workspace> workspaces_;
};

}  // namespace lxc
