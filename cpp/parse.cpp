#include "parse.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace lxc {
namespace {

constexpr size_t kPieceBytes = 1 << 16;
constexpr size_t kQuotedBytes = 40;

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool fits_float(double value) { return std::abs(value) <= std::numeric_limits<float>::max(); }

// Parses one line at a time onto the end of `out`.
class RowParser {
 public:
  RowParser(const ParseSettings& settings, ParsedRows& out) : settings_(settings), out_(out) {}

  void add_line(std::string_view line) {
    const size_t comment = line.find('#');
    at_ = line.data();
    end_ = at_ + std::min(comment, line.size());
    skip_spaces();
    const bool no_row = line.empty() ? !settings_.empty_line_is_row : comment != line.npos;
    if (at_ < end_ || !no_row) add_row();
    ++out_.lines;
  }

 private:
  void add_row() {
    if (!read_labels() || !read_features()) {
      out_.bad_rows.push_back({out_.features.rows(), out_.lines, std::move(cause_)});
      cut_row(out_.features);
      cut_row(out_.labels);
    }
    finish_row(out_.features);
    finish_row(out_.labels);
  }

  static void cut_row(Csr& matrix) {
    matrix.indices.resize(matrix.indptr.back());
    matrix.data.resize(matrix.indptr.back());
  }

  static void finish_row(Csr& matrix) {
    matrix.end_row();
    if (matrix.indices.empty()) return;
    matrix.cols = std::max<int64_t>(matrix.cols, int64_t{matrix.indices.back()} + 1);
  }

  void skip_spaces() {
    while (at_ < end_ && is_space(*at_)) ++at_;
  }

  // Saturates above INT32_MAX. Gives -1 where there is no digit.
  int64_t read_id() {
    if (at_ == end_ || !is_digit(*at_)) return -1;
    int64_t id = 0;
    for (; at_ < end_ && is_digit(*at_); ++at_) {
      id = std::min<int64_t>(id * 10 + (*at_ - '0'), int64_t{1} << 32);
    }
    return id;
  }

  bool fail(const char* word, const std::string& cause) {
    const char* stop = word + std::min<size_t>(end_ - word, kQuotedBytes);
    std::string quoted(word, std::find_if(word, stop, is_space));
    std::replace_if(quoted.begin(), quoted.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
    cause_ = "'" + quoted + "' " + cause;
    return false;
  }

  static std::string out_of_range(const char* what, int64_t bound) {
    return std::string("is out of range: ") + what + " ids must be below " + std::to_string(bound);
  }

  // Labels are the first word, and each next word that a comma joins to it, unless it has a colon.
  bool read_labels() {
    ids_.clear();
    for (bool joined = true; joined && at_ < end_;) {
      const char* word = at_;
      const char* stop = std::find_if(at_, end_, is_space);
      if (std::find(word, stop, ':') != stop) break;
      while (settings_.read_labels && at_ < stop) {
        const char* label = at_;
        const int64_t id = read_id();
        if (id < 0 || (at_ < stop && *at_++ != ',')) {
          return fail(word, "is not a list of label ids (whole numbers from 0, joined by commas)");
        }
        if (id >= settings_.label_bound) {
          return fail(label, out_of_range("label", settings_.label_bound));
        }
        ids_.push_back(static_cast<int32_t>(id));
      }
      joined = stop[-1] == ',';
      at_ = stop;
      skip_spaces();
    }
    std::sort(ids_.begin(), ids_.end());
    ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
    for (const int32_t id : ids_) out_.labels.push(id, 1.0f);
    return true;
  }

  bool read_features() {
    if (std::string_view(at_, end_ - at_).starts_with("qid:")) {
      at_ = std::find_if(at_, end_, is_space);
    }
    bool rising = true;
    int64_t previous = -1;
    for (skip_spaces(); at_ < end_; skip_spaces()) {
      const char* word = at_;
      const int64_t id = read_id();
      if (id < 0 || at_ == end_ || *at_++ != ':') return fail(word, "is not feature:value");
      if (id >= settings_.feature_bound) {
        return fail(word, out_of_range("feature", settings_.feature_bound));
      }
      double value = 0;
      using Format = fast_float::chars_format;
      const fast_float::parse_options format(Format::general | Format::allow_leading_plus);
      const auto [stop, status] = fast_float::from_chars_advanced(at_, end_, value, format);
      if (status == std::errc::invalid_argument || (stop < end_ && !is_space(*stop))) {
        return fail(word, "has a value that is not a number");
      }
      if (!fits_float(value)) return fail(word, "has a value that is not a finite 32-bit number");
      at_ = stop;
      out_.features.push(static_cast<int32_t>(id), static_cast<float>(value));
      rising &= id > previous;
      previous = id;
    }
    return rising || sort_features();
  }

  bool sort_features() {
    Csr& matrix = out_.features;
    pairs_.clear();
    for (size_t at = matrix.indptr.back(); at < matrix.indices.size(); ++at) {
      pairs_.emplace_back(matrix.indices[at], matrix.data[at]);
    }
    std::sort(pairs_.begin(), pairs_.end());
    cut_row(matrix);
    for (size_t at = 0; at < pairs_.size();) {
      const int32_t id = pairs_[at].first;
      double sum = 0;
      for (; at < pairs_.size() && pairs_[at].first == id; ++at) sum += pairs_[at].second;
      if (!fits_float(sum)) {
        cause_ = "the values of feature " + std::to_string(id) + " add up past 32-bit numbers";
        return false;
      }
      matrix.push(id, static_cast<float>(sum));
    }
    return true;
  }

  const ParseSettings& settings_;
  ParsedRows& out_;
  const char *at_ = nullptr, *end_ = nullptr;
  std::string cause_;
  std::vector<int32_t> ids_;
  std::vector<std::pair<int32_t, float>> pairs_;
};

// Removes and returns the start of `text`, through the first line end at or after `from`.
std::string_view take_lines(std::string_view& text, size_t from) {
  const std::string_view taken = text.substr(0, std::min(text.find('\n', from), text.size()) + 1);
  text.remove_prefix(taken.size());
  return taken;
}

ParsedRows parse_piece(std::string_view piece, const ParseSettings& settings) {
  ParsedRows out;
  const auto values = static_cast<size_t>(std::count(piece.begin(), piece.end(), ':'));
  out.features.indices.reserve(values);
  out.features.data.reserve(values);
  RowParser parser(settings, out);
  while (!piece.empty()) {
    std::string_view line = take_lines(piece, 0);
    if (line.ends_with('\n')) line.remove_suffix(1);
    parser.add_line(line);
  }
  return out;
}

}  // namespace

ParsedRows parse_rows(std::string_view text, const ParseSettings& settings, const Runner& runner) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) pieces.push_back(take_lines(text, kPieceBytes));
  std::vector<ParsedRows> chunks(pieces.size());
  parallel_for(runner, std::ssize(pieces), 1, [&](int64_t piece, int64_t, int) {
    chunks[piece] = parse_piece(pieces[piece], settings);
  });

  ParsedRows out;
  std::vector<Csr> features, labels;
  int64_t rows = 0, n_features = 0, n_labels = 0;
  for (ParsedRows& chunk : chunks) {
    for (BadRow& bad : chunk.bad_rows) {
      out.bad_rows.push_back({rows + bad.row, out.lines + bad.line, std::move(bad.cause)});
    }
    rows += chunk.features.rows();
    out.lines += chunk.lines;
    n_features = std::max(n_features, chunk.features.cols);
    n_labels = std::max(n_labels, chunk.labels.cols);
    features.push_back(std::move(chunk.features));
    labels.push_back(std::move(chunk.labels));
  }
  out.features = stack(features, n_features);
  out.labels = stack(labels, n_labels);
  return out;
}

}  // namespace lxc
