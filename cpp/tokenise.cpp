#include "tokenise.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "markup.hpp"
#include "title.hpp"

namespace lxc {
namespace {

constexpr size_t kLongestWord = 100;  // bytes; the rest of a longer word is ignored

constexpr auto kFolding = static_cast<utf8proc_option_t>(
    UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);

enum class Class { gap, letter, mark, wide, unspaced, symbol };

struct Character {
  Class type;
  size_t size;
};

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

constexpr uint64_t kEachByte = 0x0101010101010101, kHighBits = 0x80 * kEachByte;

// Counts the ASCII letters and digits at the start, testing eight bytes at once.
size_t ascii_letters(const char* at) {
  for (size_t count = 0;; count += 8) {
    const uint64_t bytes = eight_bytes(at + count), low = bytes & ~kHighBits;
    const auto from = [&](int c) { return low + (0x80 - c) * kEachByte; };  // in the high bits
    const uint64_t letters = (from('a') & ~from('z' + 1)) | (from('0') & ~from('9' + 1));
    const uint64_t others = (~letters | bytes) & kHighBits;
    if (others != 0) return count + std::countr_zero(others) / 8;
  }
}

char lower(uint32_t c) { return static_cast<char>(c + (c - 'A' < 26 ? 32 : 0)); }

// Thai, Lao, Myanmar and Khmer. utf8proc has no script property.
bool is_unspaced(int32_t c) {
  return (c >= 0xE00 && c < 0xF00) || (c >= 0x1000 && c < 0x10A0) || (c >= 0x1780 && c < 0x1800);
}

Character character_at(const char* at) {
  if (static_cast<uint8_t>(*at) < 0x80) {
    return {is_ascii_letter(*at) ? Class::letter : Class::gap, 1};
  }
  int32_t point = 0;
  const auto size =
      static_cast<size_t>(utf8proc_iterate(reinterpret_cast<const uint8_t*>(at), -1, &point));
  const utf8proc_property_t* property = utf8proc_get_property(point);
  const int category = property->category;
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) {
    return {Class::mark, size};
  }
  if (category == UTF8PROC_CATEGORY_SO && property->charwidth == 2) return {Class::symbol, size};
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return {Class::gap, size};
  if (property->charwidth == 2) return {Class::wide, size};  // Han, kana, Hangul
  return {is_unspaced(point) ? Class::unspaced : Class::letter, size};
}

// Whether a code point can combine with the one before it.
bool attaches(uint32_t point) {
  const int type = utf8proc_get_property(static_cast<int32_t>(point))->boundclass;
  return type == UTF8PROC_BOUNDCLASS_EXTEND || type == UTF8PROC_BOUNDCLASS_SPACINGMARK ||
         type == UTF8PROC_BOUNDCLASS_V || type == UTF8PROC_BOUNDCLASS_T;
}

// The place to the power -3/4. On held-out rows, -1 and -1/2 were a little worse for long reports.
float falloff(size_t place) {
  const float root = std::sqrt(static_cast<float>(place));
  return 1 / (root * std::sqrt(root));
}

}  // namespace

// ASCII is folded in place; each run of other characters goes to utf8proc with the one before it.
template <class Char>
void Tokeniser::fold(const Char* text, int64_t length) {
  for (int64_t at = 0; at < length;) {
    int64_t end = at;
    while (end < length && text[end] < 0x80) ++end;
    if (end < length && end > at) --end;
    const size_t size = bytes_.size();
    bytes_.resize(size + (end - at));
    std::transform(text + at, text + end, bytes_.begin() + size, lower);
    run_.clear();
    // Runs are bounded, as utf8proc sorts combining marks in quadratic time.
    for (at = end; at < length && (at == end || text[at] >= 0x80); ++at) {
      uint32_t point = text[at];
      if (point == 0x200B || !utf8proc_codepoint_valid(static_cast<int32_t>(point))) point = ' ';
      if (at - end >= 64 && (at - end >= 128 || !attaches(point))) break;
      uint8_t encoded[4];
      const auto count = utf8proc_encode_char(static_cast<int32_t>(point), encoded);
      run_.append(reinterpret_cast<const char*>(encoded), count);
    }
    fold_run();
  }
}

void Tokeniser::fold_run() {
  points_.resize(128 * 18 + 1);  // a code point decomposes into at most 18
  auto count = utf8proc_decompose(reinterpret_cast<const uint8_t*>(run_.data()), std::ssize(run_),
                                  points_.data(), std::ssize(points_) - 1, kFolding);
  if (count <= 0 || count >= std::ssize(points_)) return;
  count = utf8proc_reencode(points_.data(), count, kFolding);
  if (count > 0) bytes_.append(reinterpret_cast<const char*>(points_.data()), count);
}

Layout Tokeniser::drop_markup() {
  if (!rules_.strip_markup || !may_hold_markup(bytes_)) return Layout::lines;
  marked_up_.swap(bytes_);
  bytes_.clear();
  const auto append = [&](std::span<const uint32_t> points) {
    fold(points.data(), std::ssize(points));
  };
  return strip_markup(marked_up_, bytes_, append) ? Layout::headed : Layout::lines;
}

inline void Tokeniser::add_word(size_t begin, size_t end, bool unspaced) {
  if (end - begin > kLongestWord) {
    end = begin + kLongestWord;
    while ((bytes_[end] & 0xC0) == 0x80) --end;
  }
  // Filled in place: a copy of fields that were just written one by one would stall.
  Term& word = terms_.emplace_back();
  word.begin = begin;
  word.size = static_cast<uint8_t>(end - begin);
  word.unspaced = unspaced;
}

// Adds the n-grams of a run without spaces, and returns where it ends. Marks stay with their base.
size_t Tokeniser::add_unspaced(size_t begin) {
  const Class type = character_at(&bytes_[begin]).type;
  starts_.clear();
  size_t at = begin;
  while (at < end_) {
    const Character next = character_at(&bytes_[at]);
    if (next.type == type) {
      starts_.push_back(at);
    } else if (next.type != Class::mark) {
      break;
    }
    at += next.size;
  }
  const size_t count = starts_.size();
  starts_.push_back(at);
  // An ideograph means something alone; a letter does not.
  const size_t shortest = type == Class::wide || count == 1 ? 1 : 2;
  for (size_t i = 0; i < count; ++i) {
    for (size_t n = shortest; n <= shortest + 1 && i + n <= count; ++n) {
      add_word(starts_[i], starts_[i + n], true);
    }
  }
  return at;
}

void Tokeniser::find_words() {
  const size_t end = end_;
  const char* bytes = bytes_.data();
  for (size_t at = 0; at < end; at += bytes[at] == ' ') {
    const size_t begin = at;
    Character next = character_at(bytes + at);
    if (next.type == Class::wide || next.type == Class::unspaced) {
      at = add_unspaced(begin);
      continue;
    }
    at += next.size;
    if (next.type == Class::symbol) add_word(begin, at, false);
    if (next.type != Class::letter) continue;
    for (;; at += next.size) {
      at += ascii_letters(bytes + at);
      next = character_at(bytes + at);
      if (next.type != Class::letter && next.type != Class::mark) break;
    }
    // C, C++ and C# are three words.
    size_t tail = at;
    while (tail < at + 2 && (bytes[tail] == '+' || bytes[tail] == '#')) ++tail;
    if (!is_ascii_letter(bytes[tail])) at = tail;
    add_word(begin, at, false);
  }
}

// A long text says what it is about near its start.
void Tokeniser::fade() {
  const auto full = static_cast<size_t>(rules_.fade_after);
  if (full == 0 || terms_.size() <= full) return;
  static const auto usual = [] {
    std::array<float, 8192> all{};
    for (size_t place = 1; place < all.size(); ++place) all[place] = falloff(place);
    return all;
  }();
  const float scale = 1 / falloff(full);
  size_t quarters = 0;
  for (Term& word : terms_) {
    quarters += quarters_of(word);
    const size_t place = quarters / 4;
    if (place > full) word.weight = scale * (place < usual.size() ? usual[place] : falloff(place));
  }
}

// Inflected forms share a stem, in any language that inflects at the end.
void Tokeniser::add_stems(size_t words) {
  size_t to = bytes_.size();
  size_t count = terms_.size();
  bytes_.resize(to + words * (4 * kStem + 1) + kSlack);
  terms_.resize(count + words);
  char* bytes = bytes_.data();
  // A stem is written for every word, and kept where the word is long enough.
  for (size_t i = 0; i < words; ++i) {
    const Term word = terms_[i];
    size_t size = kStem;
    if ((eight_bytes(bytes + word.begin) & kHighBits) << (64 - 8 * kStem)) {
      size = 0;
      for (size_t characters = 0; characters < kStem; ++characters) {
        do ++size;
        while (size < word.size && (bytes[word.begin + size] & 0xC0) == 0x80);
      }
    }
    std::memcpy(bytes + to, bytes + word.begin, 4 * kStem);
    bytes[to + size] = '*';
    terms_[count] = {
        to, static_cast<uint8_t>(size + 1), TermKind::stem, word.in_title, false, word.weight};
    count += size <= word.size;
    to += size + 1;
  }
  terms_.resize(count);
  bytes_.resize(to);
}

// Each gram is cut from a copy of its word between '<' and '>'.
void Tokeniser::add_grams(size_t first, size_t last) {
  size_t most = 0, to = bytes_.size(), count = terms_.size();
  for (size_t i = first; i < last; ++i) most += terms_[i].size;
  bytes_.resize(to + most * (4 * kGram + 1));
  terms_.resize(count + most);
  char* bytes = bytes_.data();
  Term* terms = terms_.data();
  char marked[kLongestWord + 2 + kSlack] = {'<'};
  uint8_t starts[kLongestWord + 3];
  for (const Term word : std::span(terms + first, terms + last)) {
    for (size_t at = 0; at < word.size; at += 16) {
      std::memcpy(marked + 1 + at, bytes + word.begin + at, 16);
    }
    std::memcpy(marked + 1 + word.size, ">", 2);
    size_t characters = 0;
    for (uint8_t at = 0; at < word.size + 3; ++at) {
      starts[characters] = at;
      characters += (marked[at] & 0xC0) != 0x80;
    }
    for (size_t i = 0; i + kGram < characters; ++i) {
      const auto size = static_cast<uint8_t>(1 + starts[i + kGram] - starts[i]);
      bytes[to] = '#';
      std::memcpy(bytes + to + 1, marked + starts[i], 4 * kGram);
      terms[count++] = {to, size, TermKind::gram};
      to += size;
    }
  }
  terms_.resize(count);
  bytes_.resize(to);
}

void Tokeniser::add_bigrams(size_t words) {
  static_assert(2 * kLongestWord + 1 <= UINT8_MAX);
  for (size_t i = 1; i < words; ++i) {
    run_.assign(spelling(terms_[i - 1])).append(" ").append(spelling(terms_[i]));
    const auto size = static_cast<uint8_t>(run_.size());
    const float weight = std::min(terms_[i].weight, 1.0f);  // the title adds nothing
    terms_.push_back({bytes_.size(), size, TermKind::bigram, false, false, weight});
    bytes_ += run_;
  }
}

std::span<const Term> Tokeniser::read(const Text& text) {
  bytes_.clear();
  terms_.clear();
  if (text.width == 1) {
    fold(static_cast<const uint8_t*>(text.data), text.length);
  } else if (text.width == 2) {
    fold(static_cast<const uint16_t*>(text.data), text.length);
  } else {
    fold(static_cast<const uint32_t*>(text.data), text.length);
  }
  layout_ = drop_markup();
  end_ = bytes_.size();
  bytes_.append(kSlack, '\0');
  find_words();
  n_words_ = terms_.size();
  selected_ = false;
  return terms_;
}

std::span<const Term> Tokeniser::split(const Text& text) {
  read(text);
  return make_terms(end_, layout_);
}

std::span<const Term> Tokeniser::select(size_t first, size_t last, Layout layout) {
  if (!std::exchange(selected_, true)) whole_.swap(terms_);
  bytes_.resize(end_ + kSlack);
  terms_.assign(whole_.begin() + first, whole_.begin() + last);
  for (Term& word : terms_) {
    word.in_title = false;
    word.weight = 1;
  }
  return make_terms(last < n_words_ ? whole_[last].begin : end_, layout);
}

// terms_ holds words, and gains the terms that are made from them.
std::span<const Term> Tokeniser::make_terms(size_t text_end, Layout layout) {
  const size_t words = terms_.size();
  fade();
  const WordRange title = find_title({bytes_.data(), text_end}, terms_, layout, rules_, *use_);
  for (size_t i = title.first; i < title.last; ++i) {
    terms_[i].in_title = true;
    terms_[i].weight = rules_.title_weight;
  }
  add_grams(title.first, title.last);
  add_stems(words);
  if (rules_.bigrams) add_bigrams(words);
  bytes_.append(kSlack, '\0');
  return terms_;
}

}  // namespace lxc
