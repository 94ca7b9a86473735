// The Hessian [X 1]' W [X 1] + ridge as [D C; C' A] with D diagonal, factored through its Schur
// complement A - C' D^-1 C. The diagonal block is the intercept, which centres the columns, or the
// levels of a one-hot factor, which leaves a small matrix however many they are.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/hessian/costs.hpp"
#include "fenchel/hessian/scatter.hpp"

namespace fenchel::detail {

// A pivot under this share of its diagonal has too few digits left to tell how far its column is
// from the others.
inline constexpr double least_trusted_pivot = 1e-9;

class SchurFactor {
 public:
  // The columns whose elimination pays, or none.
  static Range levels_of(const Risk& risk) {
    const Shape& shape = risk.X.shape();
    const Range levels = risk.largest_factor();
    return cost::schur_bytes(shape, levels.size()) < shape.factor_bytes() / 2 ? levels : Range{};
  }

  // Eliminates the intercept.
  SchurFactor(Scatter scatter, const PerItem& ridge)
      : eliminated_{scatter.mean.size(), scatter.mean.size() + 1},
        inverses_(Vector::Constant(1, inverse_or_zero(scatter.total))),
        means_(scatter.mean.transpose()),
        complement_(std::move(scatter.matrix)),
        squares_(eliminated_.end) {
    squares_ << complement_.diagonal() + scatter.total * scatter.mean.cwiseAbs2(), scatter.total;
    for (Index j = 0; j < complement_.rows(); ++j) complement_(j, j) += ridge[j];
    diagonal_ = complement_.diagonal();
  }

  // Eliminates `levels`, which never share a row.
  SchurFactor(const Risk& risk, Range levels, const WeightedLines& rows, const PerItem& ridge)
      : eliminated_(levels), squares_(Vector::Zero(risk.p() + 1)) {
    risk.context.count_work(cost::schur_factor(risk.X.shape(), levels.size()));
    const Index size = risk.p() + 1 - levels.size();
    CrossTab sums = risk.X.cross_tabulate(risk.context, rows, levels);
    complement_ = std::move(sums.others);
    means_ = std::move(sums.by_level);
    squares_.segment(levels.begin, levels.size()) = sums.squares;
    if (!risk.has_intercept) {
      complement_.row(size - 1).setZero();
      means_.col(size - 1).setZero();
    }
    for (Index a = 0; a < size; ++a) {
      squares_[place(a)] = complement_(a, a);
      if (a + 1 < size) complement_(a, a) += ridge[place(a)];
    }
    diagonal_ = complement_.diagonal();
    inverses_ = Vector::NullaryExpr(levels.size(), [&](Index e) {
      return inverse_or_zero(squares_[levels.begin + e] + ridge[levels.begin + e]);
    });
    const Vector roots = inverses_.cwiseSqrt();
    scale_rows(view(means_), roots.data());
    const auto cells = double(size * size);
    const Index workers = outer_product_workers(risk.context, *risk.X.lines(),
                                                cells * double(levels.size()) / 16, 8 * cells);
    PerWorker<Symmetric> explained(workers, [&] { return zeros<Symmetric>(size, size); });
    risk.context.for_blocks({0, levels.size()}, 512, workers, [&](Range some, Index worker) {
      blas::syrk(size, some.size(), &means_(some.begin, 0), explained[worker].data());
    });
    complement_ -= explained.total();
    scale_rows(view(means_), roots.data());
  }

  // One of these two has to be called. The first raises the diagonal by the share `jitter`.
  void factor(const Context& context, double jitter) {
    complement_.diagonal() = complement_.diagonal().cwiseMax(0) + jitter * diagonal_;
    factor_ = Cholesky(context, std::move(complement_), 0);
  }
  // The second leaves out the variables whose pivot is under this share of their diagonal, and
  // returns them.
  Indices factor_independent(const Context& context, double least_share) {
    factor_ = Cholesky::of_independent(context, std::move(complement_), least_share * diagonal_);
    Indices dependent;
    for (Index a = 0; a < diagonal_.size(); ++a) {
      if (factor_.pivot(a) == 0) dependent.push_back(std::int32_t(place(a)));
    }
    return dependent;
  }

  // The least share of a variable's diagonal that the variables before it leave unexplained.
  double least_pivot() const {
    double least = 1;
    for (Index a = 0; a < diagonal_.size(); ++a) {
      if (diagonal_[a] > 0) least = std::min(least, factor_.pivot(a) / diagonal_[a]);
    }
    return least;
  }
  bool is_singular() const { return least_pivot() < least_trusted_pivot; }
  // The weighted sum of squares of each column, and of a column of ones.
  const Vector& squares() const { return squares_; }

  // Multiplies each column of `g`, whose last row is the intercept's, by the inverse.
  void solve(View g) const {
    const Index size = diagonal_.size();
    Vector kept(size);
    Matrix all(size, g.cols());
    all << g.topRows(eliminated_.begin), g.bottomRows(size - eliminated_.begin);
    for (Index c = 0; c < g.cols(); ++c) {
      kept.setZero();
      for (Index e = 0; e < eliminated_.size(); ++e)
        kept += g(eliminated_.begin + e, c) * means_.row(e).transpose();
      all.col(c) -= kept;
    }
    factor_.solve(view(all));
    for (Index c = 0; c < g.cols(); ++c) {
      kept = all.col(c);
      for (Index e = 0, j = eliminated_.begin; e < eliminated_.size(); ++e, ++j)
        g(j, c) = g(j, c) * inverses_[e] - means_.row(e).dot(kept);
    }
    g.topRows(eliminated_.begin) = all.topRows(eliminated_.begin);
    g.bottomRows(size - eliminated_.begin) = all.bottomRows(size - eliminated_.begin);
  }

 private:
  // The row of a model that a variable of the complement stands for.
  Index place(Index a) const { return a < eliminated_.begin ? a : a + eliminated_.size(); }

  Range eliminated_;
  Vector inverses_;  // of D
  Matrix means_;     // D^-1 C
  Symmetric complement_;
  Vector squares_;
  Vector diagonal_;  // against which the complement's pivots are measured
  Cholesky factor_;
};

}  // namespace fenchel::detail
