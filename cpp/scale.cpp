#include "scale.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>

namespace lxc {
namespace {

// Far beyond any training row, and small enough that no score overflows.
constexpr float kLargest = 1e12f;

// One row, in arrays that the compiler can vectorise over.
struct Row {
  std::vector<int32_t> ids;
  std::vector<double> values;
};

void check(int64_t row, int64_t cols, int32_t id, double value) {
  if (id >= 0 && id < cols && std::isfinite(value)) return;
  const std::string where = "row " + std::to_string(row) + ", column " + std::to_string(id);
  if (id < 0 || id >= cols) {
    throw DataError("malformed sparse matrix: X has " + std::to_string(cols) +
                    " columns, and a value at " + where);
  }
  throw DataError(std::string("X contains ") + (std::isnan(value) ? "NaN" : "infinity") + " at " +
                  where);
}

template <class Value>
void read_row(const RawRows<Value>& rows, int64_t row, Row& out) {
  const std::span values(rows.data + rows.begin(row), rows.data + rows.begin(row + 1));
  out.values.assign(values.begin(), values.end());
  out.ids.resize(values.size());
  if (rows.indices) {
    std::copy_n(rows.indices + rows.begin(row), values.size(), out.ids.begin());
  } else {
    std::iota(out.ids.begin(), out.ids.end(), 0);
  }
  int32_t wild = 0;
  for (const Value value : values) wild |= !(std::abs(value) <= std::numeric_limits<Value>::max());
  if (values.empty()) return;
  if (!wild && rises(out.ids) && out.ids.front() >= 0 && out.ids.back() < rows.cols) return;

  std::vector<std::pair<int32_t, double>> entries(values.size());
  for (size_t i = 0; i < values.size(); ++i) entries[i] = {out.ids[i], values[i]};
  std::sort(entries.begin(), entries.end(), [](auto& a, auto& b) { return a.first < b.first; });
  out.ids.clear();
  out.values.clear();
  for (const auto& [id, value] : entries) {
    if (out.ids.empty() || out.ids.back() != id) {
      out.ids.push_back(id);
      out.values.push_back(0);
    }
    check(row, rows.cols, id, out.values.back() += value);
  }
}

void centre(std::span<const double> centres, Row& row) {
  auto& [ids, values] = row;
  if (auto stored = std::ssize(ids); stored < std::ssize(centres)) {
    ids.resize(centres.size());
    values.resize(centres.size());
    for (auto id = static_cast<int32_t>(centres.size()) - 1; id >= 0; --id) {
      values[id] = stored > 0 && ids[stored - 1] == id ? values[--stored] : 0;
      ids[id] = id;
    }
  }
  for (size_t id = 0; id < centres.size(); ++id) values[id] -= centres[id];
}

void soften(std::span<double> values, double power) {
  if (power == 1) return;
  const auto root = [](double value) { return std::sqrt(std::abs(value)); };
  if (power == 0.5) {
    for (double& value : values) value = std::copysign(root(value), value);
  } else {
    for (double& value : values) value = std::copysign(root(value) * root(root(value)), value);
  }
}

// What brings a row to unit length. Rows whose squares leave a double's range are rescaled first.
double unit_factor(std::span<double> values) {
  const double squares = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
  if (std::isnormal(squares)) return 1 / std::sqrt(squares);
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  if (largest == 0 || std::isinf(largest)) return 1;
  for (double& value : values) value /= largest;
  return unit_factor(values);
}

// Writes the row's non-zeros, times `factor`, and returns their number.
int64_t write_row(const Row& row, double factor, int32_t* ids, float* values) {
  const int64_t count = std::ssize(row.ids);
  int32_t odd = 0;
  for (int64_t i = 0; i < count; ++i) {
    values[i] = static_cast<float>(row.values[i] * factor);
    odd |= (values[i] == 0) | !(std::abs(values[i]) <= kLargest);
  }
  std::copy_n(row.ids.begin(), count, ids);
  if (!odd) return count;
  int64_t kept = 0;
  for (int64_t i = 0; i < count; ++i) {
    ids[kept] = ids[i];
    values[kept] = std::clamp(values[i], -kLargest, kLargest);
    kept += std::abs(values[kept]) > 0;  // not NaN, which an overflow times a zero factor gives
  }
  return kept;
}

}  // namespace

template <class Value>
Csr scale_rows(const RawRows<Value>& rows, const Scaling& scaling, const Runner& runner) {
  const bool centred = !scaling.centres.empty();
  const auto room = [&](int64_t row) { return centred ? row * rows.cols : rows.begin(row); };
  Csr out;
  out.cols = rows.cols;
  out.indptr.resize(rows.rows + 1);
  out.allocate(room(rows.rows));
  const int64_t grain = 1 + 10000 * rows.rows / (room(rows.rows) + rows.rows + 1);
  parallel_for(runner, rows.rows, grain, [&](int64_t begin, int64_t end, int) {
    Row own;
    for (int64_t row = begin; row < end; ++row) {
      read_row(rows, row, own);
      if (centred) centre(scaling.centres, own);
      if (!scaling.factors.empty()) {
        for (size_t i = 0; i < own.ids.size(); ++i) own.values[i] *= scaling.factors[own.ids[i]];
      }
      soften(own.values, scaling.power);
      const double factor = scaling.unit_rows ? unit_factor(own.values) : 1;
      out.indptr[row + 1] =
          write_row(own, factor, out.indices.data() + room(row), out.data.data() + room(row));
    }
  });
  out.close_gaps(room);  // which zeros and repeats left
  return out;
}

template Csr scale_rows(const RawRows<float>&, const Scaling&, const Runner&);
template Csr scale_rows(const RawRows<double>&, const Scaling&, const Runner&);

}  // namespace lxc
