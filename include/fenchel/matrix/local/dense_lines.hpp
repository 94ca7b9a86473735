// The storage of a dense matrix of floats or doubles, in C or Fortran order.
#pragma once

#include <type_traits>

#include "fenchel/matrix/local/dense_kernels.hpp"
#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {

template <class T>
class DenseLines : public Lines {
 public:
  DenseLines(const T* values, Index rows, Index cols, Order order = Order::rows, Index stride = 0)
      : Lines({rows, cols, order, false, rows * cols, sizeof(T)}),
        values_(values),
        stride_(stride != 0 ? stride : shape().line_length()) {}

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    if (shape().by_rows()) {
      dense::dots(lines(tile), w, k, z);
    } else if (k == 1) {
      dense::combine(lines(tile), w, k, z);
    } else if (tile.cols.size() == 1) {
      add_outer(lines(tile).entries(0), w, k, z);
    } else {
      Matrix by_output = Matrix::Zero(k, tile.rows.size());
      dense::combine(lines(tile), w, k, by_output.data());
      View(z, tile.rows.size(), k) += by_output.transpose();
    }
  }

  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    if (shape().by_rows()) {
      dense::combine(lines(tile), u, k, g);
    } else if (k == 1) {
      dense::dots(lines(tile), u, k, g);
    } else {
      const Matrix by_output = ConstView(u, tile.rows.size(), k).transpose();
      dense::dots(lines(tile), by_output.data(), k, g);
    }
  }

  Line line(Order kind, Index i, LineBuffer& buffer) const override {
    const bool contiguous = kind == shape().order;
    const Index length = contiguous ? shape().line_length() : shape().lines();
    if constexpr (std::is_same_v<T, double>) {
      if (contiguous) return {values_ + i * stride_, nullptr, length};
    }
    buffer.values.resize(length);
    if (contiguous) {
      std::copy_n(values_ + i * stride_, length, buffer.values.data());
    } else {
      for (Index e = 0; e < length; ++e) buffer.values[e] = values_[e * stride_ + i];
    }
    return {buffer.values.data(), nullptr, length};
  }

  double at(Index line, Index place) const override { return values_[line * stride_ + place]; }

  // The processor follows a long line by itself once it has begun.
  void prefetch(Index line, bool /*and_onwards*/) const override {
    simd::prefetch(values_ + line * stride_, std::min<Index>(shape().line_length(), 128));
  }

 private:
  dense::Lines<T> lines(const Tile& tile) const {
    const bool by_rows = shape().by_rows();
    const Range which = by_rows ? tile.rows : tile.cols;
    const Range along = by_rows ? tile.cols : tile.rows;
    return {values_ + which.begin * stride_ + along.begin, which.size(), along.size(), stride_,
            (by_rows ? which.size() : 8) * stride_};
  }

  const T* values_;
  Index stride_;
};

}  // namespace fenchel
