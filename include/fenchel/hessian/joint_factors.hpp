// Near inverses of [X 1]' S H [X 1] + P over all outputs at once, where the loss's Hessian H or the
// penalty's P may couple them.
#pragma once

#include <utility>

#include "fenchel/hessian/coordinate_forms.hpp"
#include "fenchel/hessian/penalty_curvature.hpp"

namespace fenchel::detail {

// The Hessian H of each sample's loss in its scores.
struct LossCurvature {
  const Risk& risk;
  Matrix diagonal;
  Matrix slopes;                // from which a loss that couples its outputs gets the rest
  bool keeps_diagonal = false;  // a factor then has `diagonal` too, which may be damped

  bool is_diagonal() const { return !risk.loss.traits.couples_outputs; }
  void apply(Range rows, ConstView y, View block) const {
    if (is_diagonal()) {
      flat(block) *= flat(rows_of(diagonal, rows));
    } else {
      risk.loss.apply_curvature(y, rows_of(slopes, rows), block);
    }
  }
  // Row c of each sample's S H.
  Matrix weighted_rows(Index c) const {
    Matrix all = risk.by_sample([&](Range rows, ConstView y, View block) {
      block.setZero().col(c).setOnes();
      apply(rows, y, block);
    });
    if (keeps_diagonal) all.col(c) = diagonal.col(c);
    risk.samples.weights().scale(view(all));
    return all;
  }
};

// Works on centred columns, whose intercept is b + centre . w.
class CentredInverse : public Preconditioner {
 public:
  explicit CentredInverse(const Risk& risk) : centre_(risk.centre()) {}

  void apply(Model& right) const final {
    right.centre_gradient(centre_);
    solve_centred(right);
    right.uncentre(centre_);
  }

 protected:
  virtual void solve_centred(Model& right) const = 0;

  Vector centre_;
};

// The Cholesky factor of the matrix itself.
class JointFactor final : public CentredInverse {
 public:
  JointFactor(const Risk& risk, const LossCurvature& loss, const PenaltyCurvature& penalty,
              double jitter)
      : CentredInverse(risk) {
    const Index k = risk.k();
    const Index size = (risk.p() + 1) * k;
    auto matrix = zeros<Symmetric>(size, size);
    for (Index c = 0; c < k; ++c) {
      const Matrix weights = loss.weighted_rows(c);
      for (Index d = c; d < (loss.is_diagonal() ? c + 1 : k); ++d)
        add_loss(risk, weights, c, d, matrix);
    }
    add_penalty(penalty, matrix);
    const Vector diagonal = matrix.diagonal();
    factor_ = Cholesky(risk.context, std::move(matrix), jitter);
    // The last output's pivots may vanish in any case, if the loss ignores a shift of all outputs.
    for (Index e = 0; e < size; ++e)
      is_singular_ |= e % k < k - 1 && factor_.pivot(e) < least_trusted_pivot * diagonal[e];
  }

  bool is_singular() const override { return is_singular_; }

 private:
  void solve_centred(Model& right) const override {
    factor_.solve({right.all().data(), right.all().size(), 1});
  }

  // Between outputs the weights are negative.
  void add_loss(const Risk& risk, const Matrix& weights, Index c, Index d,
                Symmetric& matrix) const {
    const double sign = c == d ? 1 : -1;
    WeightedLines rows;
    for (Index i = 0; i < risk.n(); ++i) {
      if (sign * weights(i, d) > 0) rows.add(i, sign * weights(i, d));
    }
    GramHessian gram(centre_, 1);
    gram.add(risk.context, scatter_of(risk, rows, false));
    const Symmetric& block = *gram.matrix(0);
    const Index k = risk.k();
    const Index size = risk.p() + risk.has_intercept;
    for (Index j = 0; j < size; ++j) {
      for (Index i = j; i < size; ++i)
        matrix(i * k + c, j * k + d) = matrix(i * k + d, j * k + c) = sign * block(i, j);
    }
  }

  static void add_penalty(const PenaltyCurvature& penalty, Symmetric& matrix) {
    matrix.diagonal().head(penalty.diagonal.size()) += penalty.diagonal.matrix();
    for (Index e = 0, next = penalty.outputs; e < penalty.links.size(); ++e, ++next) {
      matrix(e, e) += penalty.links[e];
      matrix(next, next) += penalty.links[e];
      matrix(next, e) -= penalty.links[e];
    }
    const DiagonalPlusRankOne& spikes = penalty.spikes;
    for (const Range run : spikes.runs) {
      for (Index a = run.begin; a < run.end; ++a) {
        for (Index b = a; b < run.end; ++b) {
          matrix(penalty.positions[b], penalty.positions[a]) +=
              spikes.sign * spikes.spike[a] * spikes.spike[b];
        }
      }
    }
  }

  Cholesky factor_;
  bool is_singular_ = false;
};

// The penalty's curvature in full, and the loss's by its diagonal (Koh, Kim and Boyd 2007).
class JointDiagonal final : public CentredInverse {
 public:
  JointDiagonal(const Risk& risk, const LossCurvature& loss, const PenaltyCurvature& penalty,
                const Model& floor)
      : CentredInverse(risk),
        diagonal_(diagonal_of(risk, loss, floor)),
        inverse_(penalty, flat(diagonal_.coef())) {}

 private:
  Model diagonal_of(const Risk& risk, const LossCurvature& loss, Model diagonal) const {
    for (Index c = 0; c < risk.k(); ++c) {
      const Vector weights = loss.weighted_rows(c).col(c);
      const double total = weights.sum() + 1e-300;
      const Moments moments = risk.X.moments(risk.context, PerItem(Vector(weights / total)));
      diagonal.coef().col(c) += total * (moments.variance + (moments.mean - centre_).cwiseAbs2());
      diagonal.intercept()[c] += total;
    }
    return diagonal;
  }

  void solve_centred(Model& right) const override {
    flat(right.coef()) = inverse_.times(flat(right.coef()));
    right.intercept().array() /= diagonal_.intercept().array();
  }

  Model diagonal_;
  PenaltyInverse inverse_;
};

}  // namespace fenchel::detail
