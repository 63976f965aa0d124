// Any bytes unpack to an error or a well-formed matrix, and any matrix comes back as it was.
#include "packing.hpp"

#include <numeric>

#include "checks.hpp"
#include "column_order.hpp"

namespace {

// The bytes are pairs of a gap and a code. A row ends where a gap is 0 or leaves the columns.
void pack_and_unpack(std::span<const uint8_t> bytes, int64_t cols) {
  lxc::Csr matrix;
  matrix.cols = cols;
  int32_t id = -1;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    id += bytes[at] * bytes[at] / 16 + (bytes[at] > 0);
    if (bytes[at] > 0 && id < cols) {
      matrix.push(id, static_cast<float>(bytes[at + 1] % 255 - 127));
    } else {
      matrix.end_row();
      id = -1;
    }
  }
  matrix.end_row();
  const auto order = lxc::close_order(matrix.view(), {});
  const lxc::Packed packed = lxc::pack(matrix.view(), order, {});
  const lxc::Csr back = lxc::unpack(packed.bytes, packed.sizes, matrix.indptr, order, {});
  require(back.indices == matrix.indices && back.data == matrix.data, "the matrix comes back");
}

void unpack_as_given(std::span<const uint8_t> bytes, int64_t cols, int64_t first, int64_t second) {
  std::vector<int32_t> order(cols);
  std::iota(order.begin(), order.end(), 0);
  const int64_t sizes[] = {std::ssize(bytes)}, offsets[] = {0, first, first + second};
  try {
    require_canonical(lxc::unpack(bytes, sizes, offsets, order, {}));
  } catch (const lxc::DataError&) {
    // which is the right answer to most
  }
}

}  // namespace

// The first three bytes choose the number of columns, and the lengths of two rows.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  if (size < 3) return 0;
  const std::span rest(bytes + 3, size - 3);
  const int64_t cols = bytes[0] * bytes[0] / 8;
  pack_and_unpack(rest, cols);
  unpack_as_given(rest, cols, bytes[1], bytes[2]);
  return 0;
}
