#include "packing.hpp"

#include <bit>
#include <memory>
#include <numeric>

#include "range_coder.hpp"

namespace lxc {
namespace {

// A chunk ends with the row that brings it to this many entries. Each learns its odds anew.
constexpr int64_t kChunkEntries = 1 << 18;

int width(uint32_t value) { return static_cast<int>(std::bit_width(value)); }

// What a chunk has learned, and how an entry is spelt in decisions.
class Speller {
 public:
  explicit Speller(int64_t cols) : cols_(cols), sizes_(cols) {}

  // Passes a row's entries through the coder. A decoder writes them, and an encoder reads them.
  template <class Coder>
  void spell_row(Coder& coder, std::span<int32_t> places, std::span<float> codes) {
    const int length = std::min(width(static_cast<uint32_t>(places.size())) * 2 / 3, kLengths - 1);
    int64_t last = -1;
    int closeness = kClosenesses - 1, size = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      const auto room = static_cast<uint32_t>(cols_ - 1 - last);
      const int usual = width(room / static_cast<uint32_t>(places.size() - i));
      const uint32_t gap =
          spell_gap(coder, gaps_[usual][closeness], usual, static_cast<uint32_t>(places[i] - last));
      if (gap > room) throw DataError("has an id out of range");
      places[i] = static_cast<int32_t>(last += gap);
      closeness = std::clamp((width(gap) - usual + 7) / 3, 0, kClosenesses - 2) * (gap > 2);
      const int code = spell_code(coder, length, closeness == 0 ? size : kSizes, sizes_[last],
                                  static_cast<int>(codes[i]));
      codes[i] = static_cast<float>(code);
      size = std::min(width(static_cast<uint32_t>(std::abs(code))), kSizes - 1);
      // A running mean, in eighths.
      sizes_[last] =
          static_cast<uint8_t>(sizes_[last] ? (3 * sizes_[last] + 8 * size + 2) / 4 : 8 * size);
    }
  }

 private:
  static constexpr int kLengths = 8, kClosenesses = 5, kSizes = 8, kPlainBits = 16;

  struct GapOdds {
    Odds widths[32], second_bits[32];
  };

  // Spells the lowest `bits` of a value from the top, each with the odds for those above it.
  template <class Coder>
  static uint32_t spell_tree(Coder& coder, Odds* odds, int bits, uint32_t value) {
    uint32_t node = 1;
    while (bits-- > 0) node = 2 * node + coder.decide(odds[node], value >> bits & 1);
    return node;  // the value, after a leading 1
  }

  // The width of a gap, which is at least 1, then its other bits.
  template <class Coder>
  static uint32_t spell_gap(Coder& coder, GapOdds& odds, int usual, uint32_t gap) {
    // Widths are counted from just above the usual one, so that few decisions are in doubt.
    const auto turned = [&](uint32_t rest) { return (usual + 2 - rest) % 32; };
    int rest = static_cast<int>(turned(spell_tree(coder, odds.widths, 5, turned(width(gap) - 1))));
    if (rest == 0) return 1;
    --rest;
    uint32_t found = 2 + coder.decide(odds.second_bits[rest], gap >> rest & 1);
    while (rest > 0) {
      const int bits = std::min(rest, kPlainBits);
      rest -= bits;
      found = found << bits | coder.plain(bits, gap >> rest);
    }
    return found;
  }

  // The width of a code's magnitude, its other bits, then its sign.
  template <class Coder>
  int spell_code(Coder& coder, int length, int before, int of_column, int code) {
    auto magnitude = static_cast<uint32_t>(std::abs(code));
    Odds* odds = widths_[length][before][(of_column + 2) / 4];
    const int size = static_cast<int>(spell_tree(coder, odds, 3, width(magnitude)) % kSizes);
    if (size == 0) return 0;
    magnitude = spell_tree(coder, magnitudes_[length][size], size - 1, magnitude);
    const int sign = coder.decide(signs_[length][size], code < 0) ? -1 : 1;
    return sign * static_cast<int>(magnitude);
  }

  const int64_t cols_;
  std::vector<uint8_t> sizes_;  // by column: the usual width of its codes so far
  GapOdds gaps_[33][kClosenesses];
  Odds widths_[kLengths][kSizes + 1][2 * kSizes][kSizes];
  Odds magnitudes_[kLengths][kSizes][64], signs_[kLengths][kSizes];
};

// The first row of each chunk, then the number of rows.
std::vector<int64_t> chunk_starts(const CsrView& matrix) {
  std::vector<int64_t> starts{0};
  for (int64_t row = 1; row <= matrix.rows; ++row) {
    const bool full = matrix.indptr[row] - matrix.indptr[starts.back()] >= kChunkEntries;
    if (full || row == matrix.rows) starts.push_back(row);
  }
  return starts;
}

template <class Coder>
void spell_rows(Coder& coder, Csr& matrix, int64_t begin, int64_t end) {
  const auto speller = std::make_unique<Speller>(matrix.cols);
  for (int64_t row = begin; row < end; ++row) {
    const auto first = static_cast<size_t>(matrix.indptr[row]);
    const auto count = static_cast<size_t>(matrix.indptr[row + 1]) - first;
    speller->spell_row(coder, std::span(matrix.indices).subspan(first, count),
                       std::span(matrix.data).subspan(first, count));
  }
}

// Gives each column a new number, and sorts the rows by it.
Csr renumbered(Csr matrix, std::span<const int32_t> numbers, const Runner& runner) {
  for (int32_t& id : matrix.indices) id = numbers[id];
  matrix = transpose(matrix.view(), runner);
  return transpose(matrix.view(), runner);
}

std::vector<int32_t> places_in(std::span<const int32_t> order) {
  std::vector<int32_t> places(order.size(), -1);
  for (int32_t place = 0; place < std::ssize(order); ++place) {
    if (order[place] < 0 || order[place] >= std::ssize(order) || places[order[place]] >= 0) {
      throw DataError("does not order each column once");
    }
    places[order[place]] = place;
  }
  return places;
}

}  // namespace

Packed pack(const CsrView& matrix, std::span<const int32_t> order, const Runner& runner) {
  Csr placed{matrix.cols,
             {matrix.indptr, matrix.indptr + matrix.rows + 1},
             {matrix.indices, matrix.indices + matrix.nnz()},
             {matrix.data, matrix.data + matrix.nnz()}};
  placed = renumbered(std::move(placed), places_in(order), runner);
  const std::vector<int64_t> starts = chunk_starts(matrix);
  std::vector<std::vector<uint8_t>> chunks(starts.size() - 1);
  parallel_for(runner, std::ssize(chunks), 1, [&](int64_t chunk, int64_t, int) {
    Encoder encoder;
    spell_rows(encoder, placed, starts[chunk], starts[chunk + 1]);
    chunks[chunk] = encoder.finish();
  });
  Packed packed;
  for (const auto& chunk : chunks) {
    packed.bytes.insert(packed.bytes.end(), chunk.begin(), chunk.end());
    packed.sizes.push_back(std::ssize(chunk));
  }
  return packed;
}

Csr unpack(std::span<const uint8_t> bytes, std::span<const int64_t> sizes,
           std::span<const int64_t> indptr, std::span<const int32_t> order, const Runner& runner) {
  places_in(order);
  Csr placed{std::ssize(order), {indptr.begin(), indptr.end()}, {}, {}};
  const std::vector<int64_t> starts = chunk_starts(placed.view());
  std::vector<size_t> offsets{0};
  for (const int64_t size : sizes) {
    if (size < 0 || static_cast<size_t>(size) > bytes.size() - offsets.back()) break;
    offsets.push_back(offsets.back() + size);
  }
  if (offsets.size() != starts.size() || sizes.size() + 1 != starts.size() ||
      offsets.back() != bytes.size()) {
    throw DataError("has chunks of the wrong size");
  }
  placed.allocate(indptr.back());
  parallel_for(runner, std::ssize(starts) - 1, 1, [&](int64_t chunk, int64_t, int) {
    Decoder decoder(bytes.subspan(offsets[chunk], offsets[chunk + 1] - offsets[chunk]));
    spell_rows(decoder, placed, starts[chunk], starts[chunk + 1]);
    if (!decoder.is_finished()) throw DataError("has a chunk that does not end with its rows");
  });
  return renumbered(std::move(placed), order, runner);
}

}  // namespace lxc
