#include "featurise.hpp"

#include <cmath>
#include <memory>

namespace lxc {
namespace {

constexpr size_t kAhead = 24;  // terms whose slots are fetched before they are needed

// The distinct terms of one text, in order of first use.
class Bag {
 public:
  struct Item {
    uint64_t hash;
    Term term;
    int32_t count, in_title;
  };

  explicit Bag(bool bigrams) : tokeniser_(bigrams) {}

  std::span<const Item> fill(const Text& text) {
    const std::vector<Term>& terms = tokeniser_.split(text);
    size_t count = 0;
    places_.reset(std::min<size_t>(2 * terms.size(), 4096));
    for (const Term& term : terms) {
      const uint64_t hash = hash_term(tokeniser_.spelling(term));
      if (count == items_.size()) items_.resize(2 * count + 64);
      // The item is written either way, and kept if the term is new.
      items_[count] = {hash, term, 0, 0};
      size_t& place = places_.insert(hash);  // from 1
      const bool is_new = place == 0;
      count += is_new;
      place += is_new * count;
      ++items_[place - 1].count;
      items_[place - 1].in_title += term.in_title;
    }
    return {items_.data(), count};
  }

  std::string_view spelling(const Item& item) const { return tokeniser_.spelling(item.term); }

 private:
  Tokeniser tokeniser_;
  TermTable<size_t> places_;
  std::vector<Item> items_;
};

// Texts to a task: about 50,000 characters.
int64_t grain_of(std::span<const Text> texts) {
  int64_t characters = 1;
  for (const Text& text : texts) characters += text.length + 20;
  return 1 + 50000 * std::ssize(texts) / characters;
}

struct Tally {
  const char* spelling;
  uint32_t size, count;
};

// One thread's counts, and the spellings that they point into.
struct Counter {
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

}  // namespace

Vocabulary count_terms(std::span<const Text> texts, bool bigrams, int64_t min_count,
                       const Runner& runner) {
  std::vector<Counter> counters(runner.threads);
  parallel_for(runner, std::ssize(texts), grain_of(texts), [&](int64_t begin, int64_t end, int t) {
    Counter& counter = counters[t];
    Bag bag(bigrams);
    for (int64_t row = begin; row < end; ++row) {
      const auto items = bag.fill(texts[row]);
      for (const auto& item : items) counter.tallies.expect(item.hash);
      for (const auto& item : items) {
        Tally& tally = counter.tallies.insert(item.hash);
        if (tally.count == 0) tally = {counter.keep(bag.spelling(item)), item.term.size, 0};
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

Featuriser::Featuriser(std::string_view terms, std::span<const float> idf,
                       const TextSettings& settings)
    : width_(std::ssize(idf)), settings_(settings) {
  if (std::count(terms.begin(), terms.end(), '\n') != width_) {
    throw DataError("the vocabulary needs one weight for each term");
  }
  for (int32_t count = 1; count < kUsualCounts; ++count) {
    for (int32_t in_title = 0; in_title <= count; ++in_title) {
      frequencies_[count][in_title] = sublinear(count, in_title);
    }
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

float Featuriser::frequency(int32_t count, int32_t in_title) const {
  return count < kUsualCounts ? frequencies_[count][in_title] : sublinear(count, in_title);
}

float Featuriser::sublinear(int32_t count, int32_t in_title) const {
  return 1 + std::log(count + (settings_.title_weight - 1) * in_title);
}

Featurised Featuriser::transform(std::span<const Text> texts, bool sorted,
                                 const Runner& runner) const {
  const int64_t grain = grain_of(texts);
  std::vector<Csr> parts((texts.size() + grain - 1) / grain);
  std::vector<int64_t> words(parts.size()), unknown(parts.size());
  parallel_for(runner, std::ssize(texts), grain, [&](int64_t begin, int64_t end, int) {
    Csr out;
    Bag bag(settings_.bigrams);
    std::vector<Feature> row;
    int64_t all_words = 0, known_words = 0;
    for (const Text& text : texts.subspan(begin, end - begin)) {
      const auto items = bag.fill(text);
      for (const auto& item : items.first(std::min(items.size(), kAhead)))
        features_.expect(item.hash);
      row.resize(items.size());
      size_t n_known = 0;
      bool any_known = false;
      double squares = 0;
      for (size_t i = 0; i < items.size(); ++i) {
        features_.expect(items[std::min(i + kAhead, items.size() - 1)].hash);
        const auto& item = items[i];
        const Feature feature = features_.find(item.hash);
        const bool known = feature.id >= 0;
        const float value = frequency(item.count, item.in_title) *
                            (feature.weight + !known * settings_.unknown_idf);
        const int32_t n_words = item.count * (item.term.kind == TermKind::word);
        all_words += n_words;
        known_words += n_words * known;
        any_known |= known & (item.term.kind <= TermKind::stem);
        squares += static_cast<double>(value) * value;
        row[n_known] = {feature.id, value};
        n_known += known;
      }
      row.resize(n_known);
      if (any_known && squares > 0) {
        if (sorted) std::sort(row.begin(), row.end(), [](auto& a, auto& b) { return a.id < b.id; });
        const auto factor = static_cast<float>(1 / std::sqrt(squares));
        const size_t start = out.indices.size();
        out.indices.resize(start + n_known);
        out.data.resize(start + n_known);
        for (size_t i = 0; i < n_known; ++i) {
          out.indices[start + i] = row[i].id;
          out.data[start + i] = row[i].weight * factor;
        }
      }
      out.end_row();
    }
    parts[begin / grain] = std::move(out);
    words[begin / grain] = all_words;
    unknown[begin / grain] = all_words - known_words;
  });
  Featurised result{stack(parts, width_)};
  for (size_t part = 0; part < parts.size(); ++part) {
    result.words += words[part];
    result.unknown_words += unknown[part];
  }
  return result;
}

}  // namespace lxc
