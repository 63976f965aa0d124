// Splits a text into terms. A saved model depends on every rule here: a change to them needs a
// new setting in TextRules.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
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

constexpr size_t kGram = 5, kStem = 5;  // characters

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
  uint8_t size;
  TermKind kind;
  bool in_title = false;  // of words and stems
  bool unspaced = false;  // of words: an n-gram of a script written without spaces
  float weight = 1;       // times that this use counts, by its place and the title
};

// A word's length in quarters. A script without spaces gives about four n-grams for each real word.
inline size_t quarters_of(const Term& word) { return word.unspaced ? 1 : 4; }
inline float length_of(const Term& word) { return static_cast<float>(quarters_of(word)) / 4; }

// As in features/text.py. The defaults are the rules of format 1.
struct TextRules {
  bool bigrams = false;
  float title_weight = 1;            // times that a title word counts
  bool strip_markup = false;         // HTML and Markdown are not words
  bool skip_idle_lines = false;      // a line that says nothing is not the title
  bool title_from_sentence = false;  // a long text of one line has its first sentence as title
  int32_t fade_after = 0;            // words that count in full; 0 for all
  float least_count = 0;             // a term whose faded count is lower is left out
};

// What the training texts say of a word. `word` must be followed by kSlack readable bytes.
class WordUse {
 public:
  virtual float idf(std::string_view word) const = 0;
  virtual float unknown_idf() const = 0;
  // Whether the texts that hold the word often hold it in their title.
  virtual bool is_title_word(std::string_view word) const = 0;

 protected:
  ~WordUse() = default;
};

enum class Layout {
  lines,     // the title is looked for in the first lines
  headed,    // the first line is known to be the title
  one_line,  // line ends count as spaces
};

// One thread's tokeniser. Terms are UTF-8, normalised (NFKC) and case-folded.
class Tokeniser {
 public:
  Tokeniser(const TextRules& rules, const WordUse& use) : rules_(rules), use_(&use) {}
  // One that can only read.
  explicit Tokeniser(const TextRules& rules = {}) : rules_(rules) {}

  // Returns the text's words alone, with no title marked.
  std::span<const Term> read(const Text& text);

  // Returns the text's terms, which hold until the next split or select.
  std::span<const Term> split(const Text& text);

  // The words of the last text that was split, in order. They hold until the next split.
  std::span<const Term> words() const { return {(selected_ ? whole_ : terms_).data(), n_words_}; }

  // As split, for words()[first, last) as a text of their own.
  std::span<const Term> select(size_t first, size_t last, Layout layout = Layout::lines);

  // The view holds until the next split or select.
  std::string_view spelling(const Term& term) const { return {&bytes_[term.begin], term.size}; }

 private:
  template <class Char>
  void fold(const Char* text, int64_t length);
  void fold_run();
  Layout drop_markup();
  void find_words();
  size_t add_unspaced(size_t begin);
  void add_word(size_t begin, size_t end, bool unspaced);
  std::span<const Term> make_terms(size_t text_end, Layout layout);
  void fade();
  void add_grams(size_t first, size_t last);
  void add_stems(size_t words);
  void add_bigrams(size_t words);

  TextRules rules_;
  const WordUse* use_ = nullptr;
  Layout layout_ = Layout::lines;
  std::string bytes_;  // the folded text, then the spellings of terms other than words
  size_t end_ = 0;     // of the folded text
  std::string run_, marked_up_;
  std::vector<int32_t> points_;
  std::vector<size_t> starts_;
  std::vector<Term> terms_;  // words come first
  std::vector<Term> whole_;  // the whole text's terms, once a range is selected
  size_t n_words_ = 0;
  bool selected_ = false;
};

}  // namespace lxc
