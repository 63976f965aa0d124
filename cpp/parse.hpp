// Reads rows of the form "label,label feature:value feature:value".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sparse.hpp"

namespace lxc {

struct ParseSettings {
  // Ids must be below these, which must not exceed INT32_MAX.
  int64_t feature_bound = INT32_MAX, label_bound = INT32_MAX;
  bool read_labels = true;
  // A line of spaces is always a row. This decides for a line with no character at all.
  bool empty_line_is_row = false;
};

struct BadRow {
  int64_t row, line;  // both count from 0
  std::string cause;  // printable ASCII
};

// Each matrix is as wide as its largest id needs, with rising, distinct ids in a row.
struct ParsedRows {
  Csr features, labels;
  std::vector<BadRow> bad_rows;  // left empty in both matrices
  int64_t lines = 0;
};

// Lines end with '\n', and '#' starts a comment. Values of a repeated feature are added up.
ParsedRows parse_rows(std::string_view text, const ParseSettings& settings, const Runner& runner);

}  // namespace lxc
