#include "featurise.hpp"

#include <cmath>
#include <memory>
#include <numeric>

namespace lxc {
namespace {

constexpr size_t kAhead = 24;  // terms whose slots are fetched before they are needed

constexpr size_t kSample = 256;           // texts; enough to tell which words are common
constexpr int64_t kSampledLength = 2000;  // characters of each
constexpr float kTitleWordGap =
    1.6f;  // in idf: a fifth of the texts with the word have it in the title

// A count up to 1, and 1 + ln(count) from there. Usual counts are looked up to the nearest 64th.
class Sublinear {
 public:
  Sublinear() {
    for (int i = 0; i < kSteps * kUsual; ++i) {
      table_[i] = 1 + std::log(std::max(1.0f, static_cast<float>(i) / kSteps));
    }
  }

  float operator()(float count) const {
    if (count >= kUsual - 1) return 1 + std::log(count);
    return std::min(count, table_[static_cast<int>(count * kSteps + 0.5f)]);
  }

 private:
  static constexpr int kSteps = 64, kUsual = 32;
  float table_[kSteps * kUsual];
};

struct Tally {
  const char* spelling;
  uint32_t size, count;
};

// One thread's counts, and the spellings that they point into.
struct Counter {
  Bag bag;
  TermTable<Tally> tallies;
  std::vector<std::unique_ptr<std::string>> pages;

  const char* keep(std::string_view term) {
    if (pages.empty() || pages.back()->size() + term.size() > pages.back()->capacity()) {
      pages.push_back(std::make_unique<std::string>());
      pages.back()->reserve(std::max<size_t>(1 << 16, term.size()));
    }
    std::string& page = pages.back()->append(term);
    return page.data() + page.size() - term.size();
  }
};

// Titles depend on how rare words are, and the vocabulary depends on titles. A sample of the texts
// breaks the circle.
class SampledUse final : public WordUse {
 public:
  SampledUse(std::span<const Text> texts, const TextRules& rules) {
    Tokeniser tokeniser({.strip_markup = rules.strip_markup}, *this);
    Bag bag;
    size_ = rules.skip_idle_lines ? std::min(texts.size(), kSample) : 0;
    for (size_t i = 0; i < size_; ++i) {
      Text text = texts[i * texts.size() / size_];
      text.length = std::min(text.length, kSampledLength);
      tokeniser.split(text);
      for (const auto& item : bag.fill(tokeniser, tokeniser.words())) ++counts_.insert(item.hash);
    }
  }

  float idf(std::string_view word) const override { return idf_of(counts_.find(hash_term(word))); }
  float unknown_idf() const override { return idf_of(0); }
  bool is_title_word(std::string_view) const override { return true; }  // so its grams are counted

 private:
  float idf_of(int32_t count) const {
    return 1 + std::log((1.0f + size_) / (1.0f + std::max(count, 1)));
  }

  TermTable<int32_t> counts_;
  size_t size_;
};

// A radix sort. A comparison sort would take as long as making the row did.
template <class Entry>
void sort_by_id(std::vector<Entry>& entries, int64_t width, std::vector<Entry>& spare) {
  constexpr int kDigit = 7;
  spare.resize(entries.size());
  for (int shift = 0; width >> shift > 0; shift += kDigit, entries.swap(spare)) {
    std::array<int32_t, 1 << kDigit> next{};
    const auto digit = [&](const Entry& entry) { return (entry.id >> shift) % next.size(); };
    for (const Entry& entry : entries) ++next[digit(entry)];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0);
    for (const Entry& entry : entries) spare[next[digit(entry)]++] = entry;
  }
}

}  // namespace

int64_t grain_of(std::span<const Text> texts) {
  int64_t characters = 1;
  for (const Text& text : texts) characters += text.length + 20;
  return 1 + 50000 * std::ssize(texts) / characters;
}

std::span<const Bag::Item> Bag::fill(const Tokeniser& tokeniser, std::span<const Term> terms) {
  size_t count = 0;
  places_.reset(std::min<size_t>(3 * terms.size(), 4096));
  // Hashing comes first, so that a mispredicted probe does not wait for the next hash.
  hashes_.resize(std::max(hashes_.size(), terms.size()));
  std::transform(terms.begin(), terms.end(), hashes_.begin(),
                 [&](const Term& term) { return hash_term(tokeniser.spelling(term)); });
  const uint64_t* next = hashes_.data();
  for (const Term& term : terms) {
    const uint64_t hash = *next++;
    if (count == items_.size()) items_.resize(2 * count + 64);
    // The item is written either way, and kept if the term is new.
    items_[count] = {hash, term, 0, 0};
    size_t& place = places_.insert(hash);  // from 1
    const bool is_new = place == 0;
    count += is_new;
    place += is_new * count;
    Item& item = items_[place - 1];
    ++item.uses;
    item.count += term.weight;
  }
  return {items_.data(), count};
}

Vocabulary count_terms(std::span<const Text> texts, const TextRules& rules, int64_t min_count,
                       const Runner& runner) {
  const SampledUse use(texts, rules);
  std::vector<Counter> counters(runner.threads);
  parallel_for(runner, std::ssize(texts), grain_of(texts), [&](int64_t begin, int64_t end, int t) {
    Counter& counter = counters[t];
    Tokeniser tokeniser(rules, use);
    Bag& bag = counter.bag;
    for (int64_t row = begin; row < end; ++row) {
      const auto items = bag.fill(tokeniser, tokeniser.split(texts[row]));
      for (const auto& item : items) counter.tallies.expect(item.hash);
      for (const auto& item : items) {
        if (item.count < rules.least_count) continue;
        Tally& tally = counter.tallies.insert(item.hash);
        if (tally.count == 0)
          tally = {counter.keep(tokeniser.spelling(item.term)), item.term.size, 0};
        ++tally.count;
      }
    }
  });
  // Each term is totalled by the first counter that has it.
  std::vector<std::vector<std::pair<std::string_view, int64_t>>> found(counters.size());
  parallel_for(runner, std::ssize(counters), 1, [&](int64_t own, int64_t, int) {
    counters[own].tallies.for_each([&](uint64_t hash, const Tally& tally) {
      int64_t count = tally.count;
      for (int64_t other = 0; other < std::ssize(counters); ++other) {
        const int64_t theirs = other == own ? 0 : counters[other].tallies.find(hash).count;
        if (theirs > 0 && other < own) return;
        count += theirs;
      }
      const std::string_view spelling(tally.spelling, tally.size);
      if (count >= min_count) found[own].emplace_back(spelling, count);
    });
    std::sort(found[own].begin(), found[own].end());
  });
  auto& all = found[0];
  for (const auto& more : std::span(found).subspan(1)) {
    const auto middle = all.insert(all.end(), more.begin(), more.end());
    std::inplace_merge(all.begin(), middle, all.end());
  }
  Vocabulary vocabulary;
  for (const auto& [spelling, count] : all) {
    vocabulary.terms.append(spelling).push_back('\n');
    vocabulary.counts.push_back(count);
  }
  return vocabulary;
}

Featuriser::Featuriser(std::string_view terms, std::span<const float> idf, float unknown_idf,
                       const TextRules& rules)
    : width_(std::ssize(idf)), unknown_idf_(unknown_idf), rules_(rules) {
  if (std::count(terms.begin(), terms.end(), '\n') != width_) {
    throw DataError("the vocabulary needs one weight for each term");
  }
  features_.reset(idf.size());
  std::vector<uint64_t> hashes(idf.size());
  const std::string padded = std::string(terms).append(kSlack, '\0');
  terms = padded;
  for (uint64_t& hash : hashes) {
    const size_t size = terms.find('\n');
    hash = hash_term(terms.substr(0, size));
    terms.remove_prefix(size + 1);
  }
  for (int32_t id = 0; id < width_; ++id) {
    if (id + 16 < width_) features_.expect(hashes[id + 16]);
    features_.insert(hashes[id]) = {id, idf[id]};
  }
}

float Featuriser::idf(std::string_view word) const {
  const Feature feature = features_.find(hash_term(word));
  return feature.id >= 0 ? feature.weight : unknown_idf_;
}

// Only titles give grams, so the gram of a word's start counts titles as its stem counts texts.
bool Featuriser::is_title_word(std::string_view word) const {
  static_assert(kGram == kStem);
  size_t size = 0, characters = 0;
  for (; size < word.size() && characters < kStem; ++characters) {
    do ++size;
    while (size < word.size() && (word[size] & 0xC0) == 0x80);
  }
  const auto idf_of = [&](std::string_view before, std::string_view after) {
    std::string term = std::string(before).append(word.substr(0, size)).append(after);
    const size_t length = term.size();
    return idf({term.append(kSlack, '\0').data(), length});
  };
  const bool has_stem = characters == kStem;
  const float in_titles = idf_of(has_stem ? "#" : "#<", characters + 1 < kGram ? ">" : "");
  return std::max(in_titles, idf(word)) < unknown_idf_ &&
         in_titles < idf_of("", has_stem ? "*" : "") + kTitleWordGap;
}

void Featuriser::add_row(std::span<const Term> terms, bool sorted, Workspace& work,
                         Featurised& out) const {
  const auto items = work.bag.fill(work.tokeniser, terms);
  for (const auto& item : items.first(std::min(items.size(), kAhead))) features_.expect(item.hash);
  std::vector<Feature>& row = work.row;
  row.resize(items.size());
  size_t n_kept = 0;
  int64_t all_words = 0, known_words = 0;
  bool any_known = false;
  double squares = 0;
  static const Sublinear frequency;
  for (size_t i = 0; i < items.size(); ++i) {
    features_.expect(items[std::min(i + kAhead, items.size() - 1)].hash);
    const auto& item = items[i];
    const Feature feature = features_.find(item.hash);
    const bool known = feature.id >= 0, kept = known & (item.count >= rules_.least_count);
    const float value = frequency(item.count) * (feature.weight + !known * unknown_idf_);
    const int32_t n_words = item.uses * (item.term.kind == TermKind::word);
    all_words += n_words;
    known_words += n_words * known;
    any_known |= kept & (item.term.kind <= TermKind::stem);
    squares += static_cast<double>(value) * value;
    row[n_kept] = {feature.id, value};
    n_kept += kept;
  }
  row.resize(n_kept);
  Csr& rows = out.rows;
  if (any_known && squares > 0) {
    if (sorted) sort_by_id(row, width_, work.spare);
    const auto factor = static_cast<float>(1 / std::sqrt(squares));
    const size_t start = rows.indices.size();
    rows.indices.resize(start + n_kept);
    rows.data.resize(start + n_kept);
    for (size_t i = 0; i < n_kept; ++i) {
      rows.indices[start + i] = row[i].id;
      rows.data[start + i] = row[i].weight * factor;
    }
  }
  rows.end_row();
  out.words += all_words;
  out.unknown_words += all_words - known_words;
}

}  // namespace lxc
