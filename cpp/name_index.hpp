// Finds where names occur among a text's words. A saved model depends on every rule here.
//
// A name occurs where each of its words, give or take its ending, begins a word of the text, all
// within a window of twice the name's length. Their order may differ.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "term_table.hpp"
#include "tokenise.hpp"

namespace lxc {

// Safe to call from many threads, each with its own workspace.
class NameIndex {
  // The names anchored at a key. Those of one word come first.
  struct Key {
    int32_t first = 0, last = 0;
  };

 public:
  // A word of a name: a key, which is the word less its ending, and that ending.
  struct Word {
    uint32_t hash;  // of the key
    uint16_t head;  // a hash of its first bytes
    char ending[6];
    uint8_t key_size, ending_size;
    uint8_t slack;  // characters by which a word of the text may be longer
  };
  // A name is looked for by its rarest key, which is that of its word number `anchor_place`.
  struct Name {
    Word anchor;
    int32_t label, number, first_word;
    uint8_t words, anchor_place, letters, kind;
    uint16_t other_head;  // that of its next rarest word, which rules most names out
  };
  struct Hit {
    const Name* name;
    int32_t anchor, first, last;  // words of the text
    float fit;                    // 1 for the exact words in their order
  };

  static constexpr int kHeadBits = 15;
  // One thread's memory, for one index. Most words come again, so it remembers their leads.
  class Workspace {
    friend class NameIndex;
    // A name whose anchor fits a word. It can occur only near a word that has this head.
    struct Lead {
      int32_t name;
      uint16_t head;
      uint8_t fit;
    };
    struct Leads {
      int32_t first = -1, count = -1;  // both -1 for a word not met before
    };
    struct Probe {
      uint64_t hash;
      int32_t place, size;
    };
    struct Placed {
      int32_t place;
      Leads leads;
    };
    struct Candidate {
      int32_t name, place;
      float fit;
    };
    TermTable<Leads> known;
    std::vector<Lead> leads;
    std::vector<uint64_t> hashes;  // of the words in hand
    std::vector<int32_t> strangers;
    std::vector<Probe> probes;
    std::vector<Key> keys;  // of the probes
    std::vector<Placed> placed;
    std::vector<Candidate> candidates;
    std::vector<uint64_t> head_bits;  // for each word, a bit for each of its heads
    std::bitset<1 << kHeadBits> heads;
  };

  // Holds the names with these `numbers`, which must rise.
  NameIndex(std::span<const Text> names, std::span<const int32_t> labels,
            std::span<const uint8_t> kinds, std::span<const int32_t> numbers, const Runner& runner);

  // Appends the hits among words [first, last), by the place of their anchors.
  void find(const Tokeniser& tokeniser, std::span<const Term> words, int32_t first, int32_t last,
            Workspace& work, std::vector<Hit>& hits) const;

 private:
  // Lists in `work.placed` those of the words [first, last) that have leads.
  void look_up(const Tokeniser& tokeniser, std::span<const Term> words, int32_t first, int32_t last,
               Workspace& work) const;
  void probe_strangers(const Tokeniser& tokeniser, std::span<const Term> words,
                       Workspace& work) const;
  void learn_strangers(const Tokeniser& tokeniser, std::span<const Term> words, int32_t first,
                       Workspace& work) const;
  // Looks for a name's other words around its anchor. The fit is 0 if one is missing.
  Hit completed(Hit hit, const Tokeniser& tokeniser, std::span<const Term> words, int32_t first,
                int32_t last) const;

  TermTable<Key> keys_;
  std::vector<uint64_t> filter_;  // a bit for each key's hash; it stays in the cache, unlike keys_
  int filter_shift_ = 0;
  std::vector<Name> names_;
  std::vector<Word> words_;
};

}  // namespace lxc
