// Under the square loss the Hessian never changes, so each working set needs only its new columns.
#pragma once

#include <algorithm>
#include <utility>

#include "fenchel/hessian/sampler.hpp"

namespace fenchel::detail {

class GramCache {
 public:
  // Names the columns of the next matrix, in ascending order.
  void select(const Indices& features) { wanted_ = features; }

  // The share of the next matrix that is not known.
  double share_missing() const {
    const auto is_new = [&](auto j) { return !std::ranges::binary_search(features_, j); };
    return double(std::ranges::count_if(wanted_, is_new)) /
           double(std::max<std::size_t>(wanted_.size(), 1));
  }

  // `risk` has the selected columns.
  const Scatter& scatter(const Risk& risk, bool in_floats) {
    if (is_rough_ && !in_floats) features_.clear();
    if (share_missing() > 0.3 || !risk.X.shape().has(Order::columns)) {
      if (wanted_ != features_) rebuild(risk, in_floats);
    } else {
      extend(risk);
    }
    features_ = wanted_;
    return known_;
  }

  // Whether some entries have only the digits of a float.
  bool is_rough() const { return is_rough_; }

 private:
  void rebuild(const Risk& risk, bool in_floats) {
    known_ = Scatter();
    known_ =
        scatter_of(risk, lines_above(risk.samples.weights().all(risk.held_rows()), 0), in_floats);
    is_rough_ = in_floats;
    // Enough to keep the matrix convex along directions that rounding hides.
    if (in_floats) known_.matrix.diagonal() *= 1 + 1e-6;
  }

  void extend(const Risk& risk) {
    const Index p = risk.p();
    Scatter next{{}, Vector::Zero(p), 1};
    allocate(next.matrix, p, p);
    Indices old_place(p);
    Indices added;
    for (Index j = 0; j < p; ++j) {
      const auto found = std::ranges::lower_bound(features_, wanted_[j]);
      old_place[j] = found != features_.end() && *found == wanted_[j]
                         ? std::int32_t(found - features_.begin())
                         : -1;
      if (old_place[j] < 0) added.push_back(std::int32_t(j));
    }
    for_columns(risk.context, p, [&](Index j) {
      if (old_place[j] < 0) return;
      next.mean[j] = known_.mean[old_place[j]];
      const double* column = known_.matrix.col(old_place[j]).data();
      for (Index i = j; i < p; ++i) next.matrix(i, j) = column[std::max(old_place[i], 0)];
    });
    known_ = Scatter();
    const Index at_once = std::clamp<Index>(1'000'000 / risk.n(), 2, 48);
    for (Index first = 0; first < std::ssize(added); first += at_once) {
      add_columns(risk,
                  std::span(added).subspan(first, std::min(at_once, std::ssize(added) - first)),
                  next);
    }
    known_ = std::move(next);
  }

  static void add_columns(const Risk& risk, std::span<const std::int32_t> columns,
                          Scatter& scatter) {
    const Index count = std::ssize(columns);
    const PerItem& weights = risk.samples.weights();
    Matrix centred = Matrix::Zero(risk.n(), count);
    LineBuffer buffer;
    for (Index c = 0; c < count; ++c) {
      double mean = 0;
      risk.X.lines()->column(columns[c], buffer).for_each([&](Index i, double x) {
        centred(i, c) = x;
        mean += weights[i] * x;
      });
      scatter.mean[columns[c]] = risk.has_intercept ? mean : 0;
      centred.col(c).array() -= scatter.mean[columns[c]];
    }
    weights.scale(view(centred));
    Matrix products(risk.p(), count);
    risk.X.pass(risk.context, {count, nullptr, products.data(), [&](Range rows, View block, Index) {
                                 block = rows_of(centred, rows);
                               }});
    for (Index c = 0; c < count; ++c) {
      const Index j = columns[c];
      scatter.matrix.col(j).tail(risk.p() - j) = products.col(c).tail(risk.p() - j);
      scatter.matrix.row(j).head(j) = products.col(c).head(j);
      scatter.matrix(j, j) =
          std::max(scatter.matrix(j, j), 1e-12 * scatter.mean[j] * scatter.mean[j]);
    }
  }

  Indices wanted_;
  Indices features_;
  Scatter known_;
  bool is_rough_ = false;
};

}  // namespace fenchel::detail
