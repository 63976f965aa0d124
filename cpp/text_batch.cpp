#include "text_batch.hpp"

#include <cmath>

namespace lxc {
namespace {

// One thread's work on a run of texts.
class TextReader {
 public:
  TextReader(const Featuriser& featuriser, const TextRequest& request)
      : featuriser_(featuriser), request_(request), work_(featuriser) {
    for (const auto* matcher : request.matchers) matching_.push_back(matcher->workspaces().take());
  }

  void finish() {
    for (size_t i = 0; i < matching_.size(); ++i) {
      request_.matchers[i]->workspaces().give(std::move(matching_[i]));
    }
  }

  void add(const Text& text, int64_t row, TextBatch& out) {
    Tokeniser& tokeniser = work_.tokeniser;
    const auto terms = tokeniser.split(text);
    const size_t n_words = tokeniser.words().size();
    const float length = add_row(terms, n_words, out.texts);
    if (request_.longest == 0 || length <= request_.longest) return;
    // Passages are of equal size, so that the last is no scrap.
    const auto count = std::min(n_words, static_cast<size_t>(std::ceil(length / request_.passage)));
    for (size_t passage = 0; passage < count; ++passage) {
      const size_t first = n_words * passage / count, last = n_words * (passage + 1) / count;
      add_row(tokeniser.select(first, last, Layout::one_line), last - first, out.passages);
    }
    out.owners.push_back(row);
    out.offsets.push_back(std::ssize(out.passages.lengths));
  }

 private:
  // `terms` start with the words. Returns their length.
  float add_row(std::span<const Term> terms, size_t n_words, TextRows& out) {
    featuriser_.add_row(terms, request_.for_training, work_, out.featurised);
    const auto words = terms.first(n_words);
    for (size_t i = 0; i < request_.matchers.size(); ++i) {
      request_.matchers[i]->match(work_.tokeniser, words, !request_.for_training, *matching_[i],
                                  out.found[i]);
    }
    double length = 0;
    for (const Term& word : words) length += length_of(word);
    return out.lengths.emplace_back(static_cast<float>(length));
  }

  const Featuriser& featuriser_;
  const TextRequest& request_;
  Featuriser::Workspace work_;
  std::vector<std::unique_ptr<NameMatcher::Workspace>> matching_;
};

TextRows joined(std::vector<TextBatch>& chunks, TextRows TextBatch::* member, int64_t width,
                const TextRequest& request) {
  TextRows out;
  std::vector<Csr> rows;
  std::vector<std::vector<Findings>> found(request.matchers.size());
  for (TextBatch& chunk : chunks) {
    TextRows& own = chunk.*member;
    rows.push_back(std::move(own.featurised.rows));
    out.featurised.words += own.featurised.words;
    out.featurised.unknown_words += own.featurised.unknown_words;
    out.lengths.insert(out.lengths.end(), own.lengths.begin(), own.lengths.end());
    for (size_t i = 0; i < found.size(); ++i) found[i].push_back(std::move(own.found[i]));
  }
  out.featurised.rows = stack(rows, width);
  for (size_t i = 0; i < found.size(); ++i) {
    out.found.push_back(stack(found[i], request.matchers[i]->labels()));
  }
  return out;
}

}  // namespace

TextBatch read_texts(const Featuriser& featuriser, std::span<const Text> texts,
                     const TextRequest& request, const Runner& runner) {
  const int64_t grain = grain_of(texts);
  std::vector<TextBatch> chunks((texts.size() + grain - 1) / grain);
  parallel_for(runner, std::ssize(texts), grain, [&](int64_t begin, int64_t end, int) {
    TextBatch chunk;
    chunk.texts.found.resize(request.matchers.size());
    chunk.passages.found.resize(request.matchers.size());
    TextReader reader(featuriser, request);
    for (int64_t row = begin; row < end; ++row) reader.add(texts[row], row, chunk);
    reader.finish();
    chunks[begin / grain] = std::move(chunk);
  });
  TextBatch out;
  for (const TextBatch& chunk : chunks) {
    const int64_t base = out.offsets.back();
    out.owners.insert(out.owners.end(), chunk.owners.begin(), chunk.owners.end());
    for (size_t i = 1; i < chunk.offsets.size(); ++i)
      out.offsets.push_back(base + chunk.offsets[i]);
  }
  out.texts = joined(chunks, &TextBatch::texts, featuriser.width(), request);
  out.passages = joined(chunks, &TextBatch::passages, featuriser.width(), request);
  return out;
}

}  // namespace lxc
