// Some columns of X as a matrix of their own: a working set, or the unpenalised features.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "fenchel/matrix/local/dense_lines.hpp"
#include "fenchel/matrix/local/extract.hpp"
#include "fenchel/matrix/local/lines.hpp"

namespace fenchel {
namespace detail {

inline Shape with_columns(Shape shape, Index cols, Index entries) {
  shape.inherited_spare = shape.spare_bytes();
  shape.cols = cols;
  shape.entries = entries;
  return shape;
}

// With several outputs the dense kernels are fast only on many columns at once. So columns that lie
// apart are gathered, by products with one output.
template <class Job>
void for_panels(const Lines& X, const Tile& tile, Job job) {
  constexpr Index most = 32;
  const double one = 1;
  Eigen::MatrixXd panel;
  for (Index first = 0; first < tile.cols.size(); first += most) {
    panel.setZero(tile.rows.size(), std::min(most, tile.cols.size() - first));
    for (Index j = 0; j < panel.cols(); ++j) {
      const Index column = tile.cols.begin + first + j;
      X.multiply({tile.rows, {column, column + 1}}, 1, &one, panel.col(j).data());
    }
    job(DenseLines(panel.data(), panel.rows(), panel.cols(), Order::columns),
        {{0, panel.rows()}, {0, panel.cols()}}, first);
  }
}

inline void multiply_by_panels(const Lines& X, const Tile& tile, Index k, const double* w,
                               double* z) {
  for_panels(X, tile, [&](const Lines& panel, const Tile& all, Index first) {
    panel.multiply(all, k, w + first * k, z);
  });
}

inline void multiply_transposed_by_panels(const Lines& X, const Tile& tile, Index k,
                                          const double* u, double* g) {
  for_panels(X, tile, [&](const Lines& panel, const Tile& all, Index first) {
    panel.multiply_transposed(all, k, u, g + first * k);
  });
}

// Of an X that is stored by columns.
class ChosenLines : public Lines {
 public:
  ChosenLines(const Lines& X, Indices chosen, std::vector<Index> before)
      : Lines(with_columns(X.shape(), std::ssize(chosen), before.back())),
        X_(X),
        chosen_(std::move(chosen)),
        before_(std::move(before)) {}

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    if (k > 1 && !shape().sparse) return multiply_by_panels(*this, tile, k, w, z);
    for (Index j = tile.cols.begin; j < tile.cols.end; ++j, w += k) {
      X_.multiply({tile.rows, {chosen_[j], chosen_[j] + 1}}, k, w, z);
    }
  }
  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    if (k > 1 && !shape().sparse) return multiply_transposed_by_panels(*this, tile, k, u, g);
    for (Index j = tile.cols.begin; j < tile.cols.end; ++j, g += k) {
      if (j + 1 < cols() && tile.rows.begin == 0) X_.prefetch(chosen_[j + 1], false);
      X_.multiply_transposed({tile.rows, {chosen_[j], chosen_[j] + 1}}, k, u, g);
    }
  }
  Line line(Order kind, Index i, LineBuffer& buffer) const override {
    if (kind == Order::columns) return X_.column(chosen_[i], buffer);
    buffer.values.resize(cols());
    for (Index j = 0; j < cols(); ++j) buffer.values[j] = X_.at(chosen_[j], i);
    return {buffer.values.data(), nullptr, cols()};
  }
  void prefetch(Index line, bool /*and_onwards*/) const override {
    X_.prefetch(chosen_[line], false);
  }
  Index entries_before(Index line) const override { return before_[line]; }

 private:
  const Lines& X_;
  Indices chosen_;
  std::vector<Index> before_;
};

// Of an X that is stored by rows: each row is filtered as it is read.
class FilteredRows : public Lines {
 public:
  FilteredRows(const Lines& X, Indices chosen)
      : Lines(with_columns(X.shape(), std::ssize(chosen),
                           X.shape().sparse ? X.shape().entries : X.rows() * std::ssize(chosen))),
        X_(X),
        chosen_(std::move(chosen)),
        position_(positions_in(chosen_, X.cols())) {}

  void multiply(const Tile& tile, Index k, const double* w, double* z) const override {
    if (reads_whole_rows(k)) {
      Vector whole = Vector::Zero(X_.cols());
      whole(chosen_) = Eigen::Map<const Vector>(w, cols());
      return X_.multiply({tile.rows, {0, X_.cols()}}, 1, whole.data(), z);
    }
    with_tile(tile, [&](const Lines& part, const Tile& all) { part.multiply(all, k, w, z); });
  }
  void multiply_transposed(const Tile& tile, Index k, const double* u, double* g) const override {
    if (reads_whole_rows(k)) {
      Vector whole = Vector::Zero(X_.cols());
      X_.multiply_transposed({tile.rows, {0, X_.cols()}}, 1, u, whole.data());
      Eigen::Map<Vector>(g, cols()) += whole(chosen_);
      return;
    }
    with_tile(tile,
              [&](const Lines& part, const Tile& all) { part.multiply_transposed(all, k, u, g); });
  }
  Line line(Order kind, Index i, LineBuffer& buffer) const override {
    if (kind == Order::columns) return X_.column(chosen_[i], buffer);
    const Index most = std::max(cols(), X_.entries_before(i + 1) - X_.entries_before(i)) + 1;
    if (std::ssize(buffer.values) < most) buffer.values.resize(most);
    if (std::ssize(buffer.indices) < most) buffer.indices.resize(most);
    const Index size = filter(i, buffer, buffer.values.data(), buffer.indices.data());
    return {buffer.values.data(), shape().sparse ? buffer.indices.data() : nullptr, size};
  }
  Index entries_before(Index line) const override {
    return shape().sparse ? X_.entries_before(line) : line * cols();
  }

 private:
  // With a column in most cache lines, that is faster than picking them out.
  bool reads_whole_rows(Index k) const {
    return k == 1 && !shape().sparse && 8 * cols() > X_.cols();
  }

  // The output may be the buffer itself, since the chosen columns ascend.
  Index filter(Index i, LineBuffer& buffer, double* values, std::int32_t* indices) const {
    const Line x = X_.row(i, buffer);
    if (!x.indices) {
      for (Index j = 0; j < cols(); ++j) values[j] = x.values[chosen_[j]];
      return cols();
    }
    Index size = 0;
    for (Index e = 0; e < x.size; ++e) {
      values[size] = x.values[e];
      indices[size] = position_[x.indices[e]];
      size += indices[size] >= 0;
    }
    return size;
  }

  template <class Job>
  void with_tile(const Tile& tile, Job job) const {
    const Index height = tile.rows.size();
    const Index most = entries_before(tile.rows.end) - entries_before(tile.rows.begin) + 1;
    Vector values(most);
    Eigen::VectorXi indices(most);
    std::vector<std::int64_t> offsets(height + 1);
    LineBuffer buffer;
    for (Index i = 0; i < height; ++i) {
      offsets[i + 1] = offsets[i] + filter(tile.rows.begin + i, buffer, &values[offsets[i]],
                                           &indices[offsets[i]]);
    }
    const Tile all{{0, height}, tile.cols};
    if (shape().sparse) {
      job(SparseLines(values.data(), indices.data(), offsets.data(), most, height, cols()), all);
    } else {
      job(DenseLines(values.data(), height, cols()), all);
    }
  }

  const Lines& X_;
  Indices chosen_;
  Indices position_;
};

struct DenseArray {
  Eigen::MatrixXd values;
};

}  // namespace detail

class OwnedDense : private detail::DenseArray, public DenseLines<double> {
 public:
  // The columns of `lines` are the rows or the columns of X.
  explicit OwnedDense(Eigen::MatrixXd lines, Order order = Order::columns)
      : DenseArray{std::move(lines)},
        DenseLines(values.data(), order == Order::rows ? values.cols() : values.rows(),
                   order == Order::rows ? values.rows() : values.cols(), order) {}
};

// A copy takes its bytes from the spare memory of the whole, with a margin, since copies of
// changing size leave holes in the heap.
inline std::unique_ptr<Lines> charged_to(const Shape& whole, std::unique_ptr<Lines> copy) {
  copy->inherit_spare(0.85 * whole.spare_bytes() - 1.25 * copy->shape().bytes());
  return copy;
}

// Of this many columns that are gathered from dense rows.
inline double gathered_bytes(Index rows, Index columns) {
  return 8 * double(rows) * double(columns);
}

// X[:, chosen], for ascending `chosen`. From an X that is stored by rows they are gathered into
// columns if those take at most `spare_bytes`; otherwise nothing is copied. Rows whose weight
// is zero may come out empty.
inline std::unique_ptr<Lines> chosen_columns(const Context& context, const Lines& X,
                                             const Indices& chosen, double spare_bytes,
                                             const PerItem& weights) {
  const Shape& shape = X.shape();
  const Index count = std::ssize(chosen);
  if (count == 0) return std::make_unique<DenseLines<double>>(nullptr, X.rows(), 0);
  if (!shape.by_rows()) {
    std::vector<Index> before(count + 1);
    for (Index j = 0; j < count; ++j) {
      before[j + 1] = before[j] + X.entries_before(chosen[j] + 1) - X.entries_before(chosen[j]);
    }
    return std::make_unique<detail::ChosenLines>(X, chosen, std::move(before));
  }
  if (shape.sparse) {
    auto copy = reoriented(context, X, all_indices(X.rows()), chosen, spare_bytes, weights);
    if (copy) return charged_to(shape, std::move(copy));
  } else if (gathered_bytes(X.rows(), count) <= spare_bytes) {
    Eigen::MatrixXd copy(X.rows(), count);
    const Index workers = context.workers_for(8 * double(copy.size()));
    context.for_blocks({0, X.rows()}, 16, workers, [&](Range rows, Index) {
      for (Index i = rows.begin; i < rows.end; ++i) X.pick(i, chosen, &copy(i, 0), X.rows());
    });
    return charged_to(shape, std::make_unique<OwnedDense>(std::move(copy)));
  }
  return std::make_unique<detail::FilteredRows>(X, chosen);
}

}  // namespace fenchel
