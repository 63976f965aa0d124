// Any bytes give well-formed matrices, and a printable cause for each bad row.
#include <algorithm>

#include "checks.hpp"
#include "parse.hpp"

// The first byte chooses the settings.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size == 0) return 0;
  lxc::ParseSettings settings;
  settings.read_labels = bytes[0] & 1;
  settings.empty_line_is_row = bytes[0] & 2;
  if (bytes[0] & 4) settings.feature_bound = settings.label_bound = bytes[0] >> 3;

  const std::string_view text(reinterpret_cast<const char*>(bytes) + 1, size - 1);
  const lxc::ParsedRows rows = lxc::parse_rows(text, settings, {});

  require_canonical(rows.features);
  require_canonical(rows.labels);
  require(rows.features.rows() == rows.labels.rows(), "both matrices have the same rows");
  require(rows.features.rows() <= rows.lines, "a line is at most one row");
  require(rows.features.cols <= settings.feature_bound, "features are within their bound");
  require(rows.labels.cols <= settings.label_bound, "labels are within their bound");
  for (const lxc::BadRow& bad : rows.bad_rows) {
    require(bad.row < rows.features.rows() && bad.line < rows.lines, "a bad row exists");
    require(rows.features.indptr[bad.row] == rows.features.indptr[bad.row + 1], "it is empty");
    require(std::all_of(bad.cause.begin(), bad.cause.end(),
                        [](char c) { return c >= ' ' && c <= '~'; }),
            "its cause is printable");
  }
  return 0;
}
