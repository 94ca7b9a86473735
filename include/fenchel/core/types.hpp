// Arrays of the size of the model or of the targets. X itself is never one of these.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace fenchel {

using Index = Eigen::Index;
using Indices = std::vector<std::int32_t>;
using Vector = Eigen::VectorXd;
using RowVector = Eigen::RowVectorXd;

// Row-major, so that the k outputs of one sample or one feature share a cache line.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<Matrix>;
using ConstView = Eigen::Map<const Matrix>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double epsilon = std::numeric_limits<double>::epsilon();

inline double inverse_or_zero(double value) { return value > 1e-290 ? 1 / value : 0; }

// The base of an abstract class: its objects are deleted through it, and never copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  // Piece `part` of `parts` nearly equal pieces.
  Range piece(Index part, Index parts) const {
    return {begin + size() * part / parts, begin + size() * (part + 1) / parts};
  }
};

inline View view(Matrix& m) { return {m.data(), m.rows(), m.cols()}; }
inline ConstView view(const Matrix& m) { return {m.data(), m.rows(), m.cols()}; }
inline ConstView read(const View& m) { return {m.data(), m.rows(), m.cols()}; }
inline ConstView read(const Matrix& m) { return view(m); }

inline View rows_of(Matrix& m, Range rows) {
  return {m.data() + rows.begin * m.cols(), rows.size(), m.cols()};
}
inline ConstView rows_of(const Matrix& m, Range rows) {
  return {m.data() + rows.begin * m.cols(), rows.size(), m.cols()};
}

// All entries as one array: Eigen vectorises along rows only, and ours often have length 1.
inline Eigen::Map<Eigen::ArrayXd> flat(View m) { return {m.data(), m.size()}; }
inline Eigen::Map<const Eigen::ArrayXd> flat(ConstView m) { return {m.data(), m.size()}; }
inline Eigen::Map<Eigen::ArrayXd> flat(Matrix& m) { return flat(view(m)); }
inline Eigen::Map<const Eigen::ArrayXd> flat(const Matrix& m) { return flat(view(m)); }

// Calls job<K>(), where K is the number of outputs if they are few, and otherwise Eigen::Dynamic. A
// vectorised loop along so short a row spends its time in starting and ending.
template <class Job>
void with_width(Index outputs, Job job) {
  if (outputs == 2) return job.template operator()<2>();
  if (outputs == 3) return job.template operator()<3>();
  if (outputs == 4) return job.template operator()<4>();
  job.template operator()<Eigen::Dynamic>();
}

template <int K>
using Row = Eigen::Array<double, 1, K>;
// Row i of an array that has K columns, or any number if K is Eigen::Dynamic.
template <int K>
Eigen::Map<Row<K>> row_of(View m, Index i) {
  return {m.data() + i * m.cols(), m.cols()};
}
template <int K>
Eigen::Map<const Row<K>> row_of(ConstView m, Index i) {
  return {m.data() + i * m.cols(), m.cols()};
}

inline RowVector column_sums(ConstView m) {
  if (m.cols() == 1) return RowVector::Constant(1, flat(m).sum());
  RowVector result(m.cols());
  with_width(m.cols(), [&]<int K>() {
    Row<K> sums = Row<K>::Zero(m.cols());
    for (Index i = 0; i < m.rows(); ++i) sums += row_of<K>(m, i);
    std::copy_n(sums.data(), sums.size(), result.data());
  });
  return result;
}

inline void add_to_rows(View m, const double* row) {
  if (m.cols() == 1) {
    flat(m) += *row;
    return;
  }
  with_width(m.cols(), [&]<int K>() {
    for (Index i = 0; i < m.rows(); ++i) row_of<K>(m, i) += Eigen::Map<const Row<K>>(row, m.cols());
  });
}

inline void scale_rows(View m, const double* factors) {
  if (m.cols() == 1) {
    flat(m) *= Eigen::Map<const Eigen::ArrayXd>(factors, m.rows());
    return;
  }
  with_width(m.cols(), [&]<int K>() {
    for (Index i = 0; i < m.rows(); ++i) row_of<K>(m, i) *= factors[i];
  });
}

// One number for each sample or feature, stored once when it is the same for all.
class PerItem {
 public:
  PerItem(double common = 0) : PerItem(Vector(Vector::Constant(1, common))) {}
  explicit PerItem(Vector values)
      : values_(std::move(values)),
        min_(values_.minCoeff()),
        max_(values_.maxCoeff()),
        stride_(min_ != max_) {
    if (is_uniform()) values_ = Vector::Constant(1, min_);
  }

  double operator[](Index i) const { return values_[i * stride_]; }
  bool is_uniform() const { return stride_ == 0; }
  const double* data() const { return values_.data(); }
  double min() const { return min_; }
  double max() const { return max_; }

  PerItem times(double factor) const { return PerItem(Vector(values_ * factor)); }
  PerItem times(const PerItem& other) const {
    if (other.is_uniform()) return times(other[0]);
    if (is_uniform()) return other.times(values_[0]);
    return PerItem(Vector(values_.cwiseProduct(other.values_)));
  }
  PerItem plus(const PerItem& other) const {
    if (other.is_uniform()) return PerItem(Vector(values_.array() + other[0]));
    if (is_uniform()) return other.plus(*this);
    return PerItem(Vector(values_ + other.values_));
  }
  Vector all(Index count) const { return is_uniform() ? Vector::Constant(count, min_) : values_; }
  // Zeros stay zeros.
  PerItem inverse() const { return PerItem(Vector(values_.unaryExpr(&inverse_or_zero))); }
  PerItem subset(const Indices& items) const {
    return is_uniform() || items.empty() ? PerItem(values_[0]) : PerItem(Vector(values_(items)));
  }

  // Multiplies row i of `block` by the number of item `first + i`.
  void scale(View block, Index first = 0) const {
    if (is_uniform()) {
      flat(block) *= values_[0];
    } else {
      scale_rows(block, values_.data() + first);
    }
  }
  void divide(View block, Index first = 0) const {
    if (is_uniform()) {
      flat(block) *= 1 / values_[0];
    } else {
      scale_rows(block, Vector(values_.segment(first, block.rows()).cwiseInverse()).data());
    }
  }

 private:
  Vector values_;
  double min_;
  double max_;
  Index stride_;
};

}  // namespace fenchel
