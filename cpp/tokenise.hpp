// Splits a text into terms. A saved model depends on every rule here: a change to them needs a
// new model format version.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace lxc {

// Code points, each `width` (1, 2 or 4) bytes wide, as Python holds a string.
struct Text {
  const void* data;
  int64_t length;
  int width;
};

// Bytes that may be read past the end of a term's spelling.
constexpr size_t kSlack = 32;

// The first of them is the lowest.
inline uint64_t eight_bytes(const char* at) {
  static_assert(std::endian::native == std::endian::little);
  uint64_t bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

enum class TermKind : uint8_t {
  word,    // also a character n-gram of a script written without spaces
  stem,    // a word's first five characters and '*'
  gram,    // '#' and five characters of a title word between '<' and '>'
  bigram,  // two words and a space
};

struct Term {
  size_t begin;
  uint32_t size;
  TermKind kind;
  bool in_title;  // of words and stems
};

// One thread's tokeniser. Terms are UTF-8, normalised (NFKC) and case-folded.
class Tokeniser {
 public:
  explicit Tokeniser(bool bigrams) : bigrams_(bigrams) {}

  // The result holds until the next call.
  const std::vector<Term>& split(const Text& text);
  std::string_view spelling(const Term& term) const { return {&bytes_[term.begin], term.size}; }

 private:
  template <class Char>
  void fold(const Char* text, int64_t length);
  void fold_run();
  void find_words(size_t end);
  size_t add_unspaced(size_t begin, size_t end);
  void mark_title(size_t end);
  void add_stems(size_t words);
  void add_grams(Term word);
  void add(size_t begin, size_t end, TermKind kind);

  bool bigrams_;
  std::string bytes_;  // the folded text, then the spellings of terms other than words
  std::string run_;
  std::vector<int32_t> points_;
  std::vector<size_t> starts_;
  std::vector<Term> terms_;
};

}  // namespace lxc
