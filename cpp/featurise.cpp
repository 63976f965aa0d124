#include "featurise.hpp"

#include <cmath>
#include <memory>

namespace lxc {
namespace {

// The distinct terms of one text, in order of first use.
class Bag {
 public:
  struct Item {
    uint64_t hash;
    Term term;
    int32_t count, in_title;
  };

  explicit Bag(bool bigrams) : tokeniser_(bigrams) {}

  const std::vector<Item>& fill(const Text& text) {
    const std::vector<Term>& terms = tokeniser_.split(text);
    items_.clear();
    items_.reserve(std::min<size_t>(terms.size(), 4096));
    places_.reset(std::min<size_t>(2 * terms.size(), 4096));
    for (const Term& term : terms) {
      const uint64_t hash = hash_term(tokeniser_.spelling(term));
      const size_t place = places_.insert(hash, items_.size());
      if (place == items_.size()) items_.push_back({hash, term, 0, 0});
      ++items_[place].count;
      items_[place].in_title += term.in_title;
    }
    return items_;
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
      const auto& items = bag.fill(texts[row]);
      for (const auto& item : items) counter.tallies.expect(item.hash);
      for (const auto& item : items) {
        Tally& tally = counter.tallies.insert(item.hash, {nullptr, item.term.size, 0});
        if (tally.count++ == 0) tally.spelling = counter.keep(bag.spelling(item));
      }
    }
  });
  // Each term is totalled by the first counter that has it.
  std::vector<std::vector<std::pair<std::string_view, int64_t>>> found(counters.size());
  parallel_for(runner, std::ssize(counters), 1, [&](int64_t own, int64_t, int) {
    counters[own].tallies.for_each([&](uint64_t hash, const Tally& tally) {
      int64_t count = tally.count;
      for (int64_t other = 0; other < std::ssize(counters); ++other) {
        const Tally* theirs = other == own ? nullptr : counters[other].tallies.find(hash);
        if (theirs && other < own) return;
        if (theirs) count += theirs->count;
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
  features_.reset(idf.size());
  std::vector<uint64_t> hashes(idf.size());
  for (uint64_t& hash : hashes) {
    const size_t size = terms.find('\n');
    hash = hash_term(terms.substr(0, size));
    terms.remove_prefix(size + 1);
  }
  for (int32_t id = 0; id < width_; ++id) {
    if (id + 16 < width_) features_.expect(hashes[id + 16]);
    features_.insert(hashes[id], {id, idf[id]});
  }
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
      const auto& items = bag.fill(text);
      for (const auto& item : items) features_.expect(item.hash);
      row.clear();
      bool any_known = false;
      double squares = 0;
      for (const auto& item : items) {
        const Feature* feature = features_.find(item.hash);
        const float count = item.count + (settings_.title_weight - 1) * item.in_title;
        float value = feature ? feature->idf : settings_.unknown_idf;
        if (count != 1) value *= 1 + std::log(count);
        if (item.term.kind == TermKind::word) {
          all_words += item.count;
          known_words += feature ? item.count : 0;
        }
        any_known |= feature && item.term.kind <= TermKind::stem;
        squares += static_cast<double>(value) * value;
        if (feature) row.push_back({feature->id, value});
      }
      if (any_known && squares > 0) {
        if (sorted) std::sort(row.begin(), row.end(), [](auto& a, auto& b) { return a.id < b.id; });
        const auto factor = static_cast<float>(1 / std::sqrt(squares));
        for (const auto [id, value] : row) out.push(id, value * factor);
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
