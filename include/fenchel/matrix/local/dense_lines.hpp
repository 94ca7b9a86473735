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

  const float* row_of_floats([[maybe_unused]] Index i) const override {
    if constexpr (std::is_same_v<T, float>) {
      if (shape().by_rows()) return values_ + i * stride_;
    }
    return nullptr;
  }

  // Columns are transposed a few at a time, so that each of their cache lines is fetched once.
  void rows_as_floats(std::span<const std::int32_t> rows, const RowScaling& scaling,
                      float* out) const override {
    constexpr Index strip = 8;
    const Index p = cols();
    const auto convert = [&](Index first, auto width, Index row_stride, auto column_stride) {
      const double* __restrict mean = scaling.mean.data() + first;
      const double* __restrict inverse = scaling.inverse.data() + first;
      for (Index r = 0; r < std::ssize(rows); ++r) {
        const T* __restrict x = values_ + rows[r] * row_stride + first * column_stride;
        float* __restrict to = out + r * p + first;
        for (Index j = 0; j < width; ++j)
          to[j] = float((x[j * column_stride] - mean[j]) * inverse[j]);
      }
    };
    if (shape().by_rows()) return convert(0, p, stride_, std::integral_constant<Index, 1>());
    Index j = 0;
    for (; j + strip <= p; j += strip)
      convert(j, std::integral_constant<Index, strip>(), 1, stride_);
    convert(j, p - j, 1, stride_);
  }

  double at(Index line, Index place) const override { return values_[line * stride_ + place]; }

  void pick(Index line, const Indices& places, double* out, Index stride) const override {
    const T* x = values_ + line * stride_;
    for (Index e = 0; e < std::ssize(places); ++e) out[e * stride] = x[places[e]];
  }

  // The processor follows a long line by itself once it has begun.
  void prefetch(Index line, bool /*and_onwards*/) const override {
    simd::prefetch(values_ + line * stride_, std::min<Index>(shape().line_length(), 128));
  }

 private:
  dense::Lines<T> lines(const Tile& tile) const {
    const bool by_rows = shape().by_rows();
    const Range which = by_rows ? tile.rows : tile.cols;
    const Range along = by_rows ? tile.cols : tile.rows;
    return {values_ + which.begin * stride_ + along.begin,
            which.size(),
            along.size(),
            stride_,
            (by_rows ? which.size() : 8) * stride_,
            by_rows && tile.is_read_twice};
  }

  const T* values_;
  Index stride_;
};

}  // namespace fenchel
