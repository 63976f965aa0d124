// Makes texts of a fuzzer's bytes.
#pragma once

#include <utf8proc.h>

#include <vector>

#include "tokenise.hpp"

// Python strings may hold lone surrogates, so bytes that are not UTF-8 become those.
inline std::vector<uint32_t> decode(const uint8_t* bytes, size_t size) {
  std::vector<uint32_t> points;
  for (size_t at = 0; at < size;) {
    int32_t point;
    const auto length = utf8proc_iterate(bytes + at, size - at, &point);
    points.push_back(length > 0 ? point : 0xDC00 + bytes[at]);
    at += length > 0 ? length : 1;
  }
  return points;
}

// Each of the low six bits switches a rule.
inline lxc::TextRules rules_of(uint8_t byte) {
  const auto bit = [&](int place) { return (byte >> place & 1) != 0; };
  return {bit(0), 3.0f, bit(1), bit(2), bit(3), bit(4) * 2, bit(5) * 0.2f};
}
