// Weighted sums of the outer products of lines of X: the raw material of every curvature matrix.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "fenchel/core/blas.hpp"
#include "fenchel/core/cholesky.hpp"
#include "fenchel/core/memory.hpp"
#include "fenchel/matrix/local/extract.hpp"

namespace fenchel {

// Reads a part of the chosen lines by their place in the list, from X or from a transposed copy of
// them.
class LineReader {
 public:
  LineReader(const Lines& source, Order kind, const WeightedLines& chosen, Range part,
             bool transposed)
      : source_(source), kind_(kind), chosen_(chosen), part_(part), transposed_(transposed) {}

  Range part() const { return part_; }
  Line operator()(Index place, LineBuffer& buffer) const {
    if (!transposed_ && kind_ == source_.shape().order && place + 2 < part_.end) {
      source_.prefetch(chosen_.lines[place + 2], false);
    }
    return source_.line(kind_, transposed_ ? place - part_.begin : chosen_.lines[place], buffer);
  }

 private:
  const Lines& source_;
  Order kind_;
  const WeightedLines& chosen_;
  Range part_;
  bool transposed_;
};

// Gives `job` readers that together cover the chosen lines. A sparse X that lacks lines of this
// kind is transposed a part at a time, within the spare memory.
inline void read_lines(const Context& context, const Lines& X, Order kind,
                       const WeightedLines& chosen,
                       const std::function<void(const LineReader&)>& job) {
  const Range all{0, chosen.size()};
  if (X.shape().has(kind)) {
    job({X, kind, chosen, all, false});
    return;
  }
  const Shape& shape = X.shape();
  const double bytes = shape.copy_bytes() * double(all.size()) / double(shape.line_length());
  const auto parts = static_cast<Index>(1 + bytes / (shape.spare_bytes() / 3));
  const Indices stored = all_indices(shape.lines());
  for (Index piece = 0; piece < parts; ++piece) {
    const Range part = all.piece(piece, parts);
    const Indices some(chosen.lines.begin() + part.begin, chosen.lines.begin() + part.end);
    const auto transposed = shape.by_rows() ? reoriented(context, X, stored, some)
                                            : reoriented(context, X, some, stored);
    job({*transposed, kind, chosen, part, true});
  }
}

inline Index outer_product_workers(const Context& context, const Lines& X, double cost,
                                   double bytes_each) {
  return std::min(context.workers_for(cost), Index(2 + X.shape().spare_bytes() / 4 / bytes_each));
}

// Turns a line into the vector whose outer product is wanted, in place.
using LineTransform = std::function<void(Index place, Eigen::Map<Eigen::ArrayXd> line)>;

// The sum of v v' over the transformed lines, of `size` entries each, by BLAS in precision T.
template <class T>
Symmetric dense_outer_products(const Context& context, const Lines& X, Order kind,
                               const WeightedLines& chosen, Index size,
                               const LineTransform& transform) {
  using Panel = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const double cells = double(size) * double(size);
  const Index workers = outer_product_workers(
      context, X, (cells / 16 + double(size)) * double(chosen.size()), cells * sizeof(T));
  const Index width = std::min<Index>(size > 4000 ? 96 : 384, 1 + chosen.size() / workers);
  // Made on this thread, so that the heap can use their memory again for the matrices that follow.
  PerWorker<Panel> sums(workers, [&] { return zeros<Panel>(size, size); });
  std::vector<Panel> panels(workers, Panel(size, width));
  read_lines(context, X, kind, chosen, [&](const LineReader& read) {
    context.for_blocks(read.part(), width, workers, [&](Range places, Index worker) {
      context.poll();
      LineBuffer buffer;
      Eigen::ArrayXd line(size);
      for (Index place = places.begin; place < places.end; ++place) {
        const Line x = read(place, buffer);
        if (x.indices) line.setZero();
        x.for_each([&](Index j, double value) { line[j] = value; });
        transform(place, {line.data(), size});
        panels[worker].col(place - places.begin) = line.cast<T>();
      }
      blas::syrk(size, places.size(), panels[worker].data(), sums[worker].data());
    });
  });
  panels.clear();
  if constexpr (std::is_same_v<T, double>) {
    return sums.total();
  } else {
    Symmetric total;
    allocate(total, size, size);
    for_columns(context, size, [&](Index j) {
      total.col(j).setZero();
      for (Index worker = 0; worker < workers; ++worker)
        total.col(j).tail(size - j) += sums[worker].col(j).tail(size - j).template cast<double>();
    });
    return total;
  }
}

// Adds weight x x' for a sparse x that is extended by a last entry of 1. Two columns at a time
// share the loads of x.
inline void add_sparse_square(const Line& x, double weight, Symmetric& sum) {
  const Index last = sum.rows() - 1;
  sum(last, last) += weight;
  for (Index e = 0; e < x.size; e += 2) {
    double* __restrict column = &sum(0, x.indices[e]);
    const double scaled = weight * x.values[e];
    column[last] += scaled;
    column[x.indices[e]] += scaled * x.values[e];
    if (e + 1 == x.size) break;
    double* __restrict next_column = &sum(0, x.indices[e + 1]);
    const double next_scaled = weight * x.values[e + 1];
    next_column[last] += next_scaled;
    for (Index f = e + 1; f < x.size; ++f) {
      const Index row = x.indices[f];
      const double value = x.values[f];
      column[row] += scaled * value;
      next_column[row] += next_scaled * value;
    }
  }
}

// Unsorted indices land above the diagonal.
inline void fold_upper_triangle(const Context& context, Symmetric& sum) {
  for_lower_triangle(context, sum.rows(), [&](Index i, Index j) { sum(i, j) += sum(j, i); });
}

// The sum of weight x x' over sparse lines x, extended by a last entry of 1.
inline Symmetric sparse_outer_products(const Context& context, const Lines& X, Order kind,
                                       const WeightedLines& chosen, Index length) {
  const Index size = length + 1;
  const double per_line =
      double(X.shape().entries) / double(kind == Order::rows ? X.rows() : X.cols());
  const Index workers = outer_product_workers(
      context, X, per_line * per_line * double(chosen.size()), 8 * double(size) * double(size));
  PerWorker<Symmetric> sums(workers, [&] { return zeros<Symmetric>(size, size); });
  read_lines(context, X, kind, chosen, [&](const LineReader& read) {
    context.for_blocks(read.part(), 256, workers, [&](Range places, Index worker) {
      Symmetric& sum = sums[worker];
      LineBuffer buffer;
      for (Index place = places.begin; place < places.end; ++place) {
        add_sparse_square(read(place, buffer), chosen.weights[place], sum);
      }
    });
  });
  Symmetric total = sums.total();
  fold_upper_triangle(context, total);
  return total;
}

// `Design::gram`.
inline Symmetric weighted_gram(const Context& context, const Lines& X, const WeightedLines& rows,
                               const RowScaling* scaling) {
  const Index p = X.cols();
  if (!scaling) return sparse_outer_products(context, X, Order::rows, rows, p);
  const auto scale = [&](Index place, auto line) {
    line[p] = std::sqrt(rows.weights[place] / scaling->total);
    line.head(p) = (line.head(p) - scaling->mean) * scaling->inverse * line[p];
  };
  const auto products =
      scaling->in_floats ? dense_outer_products<float> : dense_outer_products<double>;
  return products(context, X, Order::rows, rows, p + 1, scale);
}

}  // namespace fenchel
