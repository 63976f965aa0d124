// Finds the names of labels among a text's words. A saved model depends on every rule here.
//
// A name matches where each of its words, give or take its ending, begins a word of the text, all
// within a window of twice the name's length. Their order may differ.
#pragma once

#include <span>
#include <vector>

#include "evidence.hpp"
#include "small_map.hpp"
#include "term_table.hpp"
#include "tokenise.hpp"

namespace lxc {

enum NameKind : uint8_t { kSynonym = 1, kOtherLanguage = 2 };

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

// Safe to call from many threads, each with its own workspace.
class NameMatcher {
 public:
  // Each name has a label below `n_labels`, and a mask of NameKind.
  NameMatcher(std::span<const Text> names, std::span<const int32_t> labels,
              std::span<const uint8_t> kinds, int64_t n_labels, const Runner& runner);

  int64_t labels() const { return n_labels_; }

  class Workspace;
  // Appends a row to `out` for some of the tokeniser's words. Its notes are the best match's
  // name, first word and last word. Without `in_full` it has only the labels and their strengths.
  void match(const Tokeniser& tokeniser, std::span<const Term> words, bool in_full, Workspace& work,
             Findings& out) const;

 private:
  // A word of a name: a key, which is the word less its ending, and that ending.
  struct Word {
    int32_t key;
    char ending[6];
    uint8_t ending_size;
    uint8_t slack;  // characters by which a word of the text may be longer
  };
  // Names lie together by their rarest key, their anchor, which is their word number `anchor`.
  struct Name {
    int32_t label, number, first_word;
    int32_t other_key;  // the next rarest, which rules most names out; or the anchor's
    uint8_t words, anchor, letters, kind;
  };
  struct Key {
    int32_t id = -1;
  };
  // A word of the text that begins with a key.
  struct Occurrence {
    int32_t key, place, size;
  };
  struct Hit {
    const Name* name;
    int32_t first, last;
    float fit;  // 0 once a better name of the label has taken the same words
  };
  struct Summary {
    const Hit* best;
    Hit* latest;
    float best_worth, strength, count, covered, title_fit, title_words, fit;
    int32_t first, last;
  };

  static float fit_of(const Word& word, std::string_view rest);
  void find_keys(const Tokeniser& tokeniser, std::span<const Term> words, Workspace& work) const;
  void find_hits(const Tokeniser& tokeniser, std::span<const Term> words, Workspace& work) const;

  int64_t n_labels_;
  TermTable<Key> keys_;
  std::vector<uint32_t> sizes_;  // by a hash of four leading bytes: a bit for each size of key
  std::vector<int32_t> starts_;  // of each key's names
  std::vector<Name> names_;
  std::vector<Word> words_;

 public:
  class Workspace {
    friend class NameMatcher;
    std::vector<uint64_t> hashes;
    std::vector<Occurrence> occurrences;
    std::vector<int32_t> starts;  // of each word's occurrences
    std::vector<Hit> hits;
    std::vector<uint8_t> longest;  // for each word, the most words of a name that covers it
    std::vector<Summary> summaries;
    SmallMap seen;
  };
};

}  // namespace lxc
