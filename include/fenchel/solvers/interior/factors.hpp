// Near inverses of the matrix of an interior-point step.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "fenchel/solvers/interior/penalty_curvature.hpp"
#include "fenchel/solvers/quadratic/hessians.hpp"

namespace fenchel::interior {

// The Hessian H of each sample's loss in its scores.
struct LossCurvature {
  const Risk& risk;
  Matrix diagonal;
  Matrix slopes;  // from which a loss that couples its outputs gets the rest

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
    Matrix all = Matrix::Zero(risk.n(), risk.k());
    all.col(c).setOnes();
    risk.for_samples([&](Range rows, ConstView y, View) {
      apply(rows, y, rows_of(all, rows));
      return 0.0;
    });
    risk.samples.weights().scale(view(all));
    return all;
  }
};

// Works on centred columns, whose intercept is b + centre . w.
class Factor {
 public:
  explicit Factor(const Risk& risk)
      : risk_(risk),
        centre_(risk.has_intercept ? risk.moments().mean : Vector(Vector::Zero(risk.p()))) {}
  Factor(const Factor&) = delete;
  Factor& operator=(const Factor&) = delete;
  virtual ~Factor() = default;

  Model solve(Model right) const {
    right.centre_gradient(centre_);
    solve_centred(right);
    right.uncentre(centre_);
    return right;
  }

 protected:
  virtual void solve_centred(Model& right) const = 0;

  const Risk& risk_;
  Vector centre_;
};

// The Cholesky factor of the matrix itself.
class FeatureFactor final : public Factor {
 public:
  FeatureFactor(const Risk& risk, const LossCurvature& loss, const PenaltyCurvature& penalty)
      : Factor(risk) {
    const Index k = risk.k();
    const Index size = (risk.p() + 1) * k;
    auto matrix = zeros<Symmetric>(size, size);
    for (Index c = 0; c < k; ++c) {
      const Matrix weights = loss.weighted_rows(c);
      for (Index d = c; d < (loss.is_diagonal() ? c + 1 : k); ++d) add_loss(weights, c, d, matrix);
    }
    add_penalty(penalty, matrix);
    factor_ = Cholesky(risk.context, std::move(matrix), 1e-14);
  }

 private:
  void solve_centred(Model& right) const override {
    factor_.solve({right.all().data(), right.all().size(), 1});
  }

  // Between outputs the weights are negative.
  void add_loss(const Matrix& weights, Index c, Index d, Symmetric& matrix) const {
    const double sign = c == d ? 1 : -1;
    WeightedLines rows;
    for (Index i = 0; i < risk_.n(); ++i) {
      if (sign * weights(i, d) > 0) rows.add(i, sign * weights(i, d));
    }
    GramHessian gram(centre_, 1);
    gram.add(scatter_of(risk_, rows, false));
    const Symmetric& block = *gram.matrix(0);
    const Index k = risk_.k();
    const Index size = risk_.p() + risk_.has_intercept;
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
    const Spiked& spikes = penalty.spikes;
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
};

// The same with the levels of a one-hot factor eliminated, for one output and a separable penalty.
class LevelFactor final : public Factor {
 public:
  LevelFactor(const Risk& risk, Range levels, const LossCurvature& loss,
              const PenaltyCurvature& penalty)
      : Factor(risk),
        factor_(risk, levels, lines_above(loss.weighted_rows(0), 0),
                PerItem(Vector(penalty.diagonal))) {
    centre_.setZero();
    factor_.factor(risk.context, 1e-14);
  }

 private:
  void solve_centred(Model& right) const override { factor_.solve(right.rows()); }

  SchurFactor factor_;
};

// By the Woodbury identity, from the factor of (S H)^-1 + [X 1] P^-1 [X 1]', output after output.
class SampleFactor final : public Factor {
 public:
  SampleFactor(const Risk& risk, const Design& columns, const LossCurvature& loss,
               const PenaltyCurvature& penalty, const Model& floor)
      : Factor(risk),
        columns_(columns),
        inverse_(penalty, flat(floor.coef())),
        intercept_inverse_(risk.has_intercept ? 1 / floor.intercept()[0] : 0),
        flexibility_(inverse_of(loss)),
        rounds_(risk.loss.traits.smooth ? 1 : 3) {
    const Index n = risk.n();
    Symmetric matrix = spike_products();
    for (Index c = 0; c < risk.k(); ++c)
      matrix.block(c * n, c * n, n, n).array() += column_products(c).array() + intercept_inverse_;
    for (Index i = 0, k = risk.k(); i < n; ++i)
      matrix(Eigen::seqN(i, k, n), Eigen::seqN(i, k, n)) += flexibility_.middleRows(i * k, k);
    factor_ = Cholesky(risk.context, std::move(matrix), 1e-15);
  }

 private:
  // The sum of v v' over the vectors that fill(index, v) adds to zeros.
  template <class Fill>
  Symmetric outer_products(Index size, Index count, Fill fill) const {
    auto sum = zeros<Symmetric>(size, size);
    Eigen::MatrixXd panel(size, 128);
    risk_.context.for_blocks({0, count}, panel.cols(), 1, [&](Range some, Index) {
      panel.setZero();
      for (Index e = some.begin; e < some.end; ++e) fill(e, panel.col(e - some.begin));
      blas::syrk(size, some.size(), panel.data(), sum.data());
    });
    return sum;
  }

  void add_column(Index j, double factor, double* to) const {
    add_to(columns_.column(j, buffer_), factor, to);
    Eigen::Map<Array>(to, risk_.n()) -= factor * centre_[j];
  }

  Symmetric column_products(Index c) const {
    Vector running = Vector::Zero(risk_.n());
    return outer_products(risk_.n(), risk_.p(), [&](Index j, auto v) {
      const Index e = j * risk_.k() + c;
      add_column(j, 1, running.data());
      v = running / std::sqrt(inverse_.pivots[e]);
      running *= e < inverse_.carried.size() ? inverse_.carried[e] : 0;
    });
  }

  Symmetric spike_products() const {
    const Spiked& spikes = inverse_.spikes;
    const Index k = risk_.k();
    return spikes.sign *
           outer_products(risk_.n() * k, std::ssize(spikes.runs), [&](Index run, auto v) {
             for (Index e = spikes.runs[run].begin; e < spikes.runs[run].end; ++e) {
               const Index position = inverse_.of.positions[e];
               add_column(position / k, spikes.spike[e], &v[position % k * risk_.n()]);
             }
           });
  }

  // Each sample's k x k block of (S H)^-1, one under the other.
  Matrix inverse_of(const LossCurvature& loss) const {
    const Index k = risk_.k();
    Matrix all(risk_.n() * k, k);
    for (Index c = 0; c < k; ++c)
      all(Eigen::seqN(c, risk_.n(), k), Eigen::all) = loss.weighted_rows(c);
    for (Index i = 0; i < risk_.n(); ++i) {
      View block = rows_of(all, {i * k, (i + 1) * k});
      Symmetric own = block;
      own.diagonal().array() += 1e-150;
      block.setIdentity();
      Cholesky(risk_.context, std::move(own), loss.is_diagonal() ? 0 : 1e-9).solve(block);
    }
    return all;
  }

  void divide(Model& g) const {
    flat(g.coef()) = inverse_.times(flat(g.coef()));
    g.intercept() *= intercept_inverse_;
  }

  // The step is a small difference of large terms, and H magnifies its error. So each further round
  // corrects the step by the scores that it still fails to explain.
  void solve_centred(Model& step) const override {
    const Index k = risk_.k();
    divide(step);
    Matrix shares = Matrix::Zero(risk_.n(), k);
    Matrix by_output(k, risk_.n());
    for (int round = 0; round < rounds_; ++round) {
      Model change = step;
      change.uncentre(centre_);
      risk_.pass(&change, nullptr, [&](Range rows, ConstView, View block) {
        for (Index i = rows.begin; i < rows.end; ++i) {
          for (Index c = 0; c < k; ++c)
            by_output(c, i) =
                block(i - rows.begin, c) - flexibility_.row(i * k + c).dot(shares.row(i));
        }
        return 0.0;
      });
      factor_.solve({by_output.data(), by_output.size(), 1});
      Matrix more = by_output.transpose();
      shares += more;
      for (Index i = 0; i < risk_.n(); ++i)
        more.row(i) *= inverse_or_zero(risk_.samples.weights()[i]);
      risk_.correlate(more, change);
      change.centre_gradient(centre_);
      divide(change);
      step.all() -= change.all();
    }
  }

  const Design& columns_;
  PenaltyInverse inverse_;
  double intercept_inverse_;
  Matrix flexibility_;
  int rounds_;
  Cholesky factor_;
  mutable LineBuffer buffer_;
};

// The penalty's curvature in full, and the loss's by its diagonal (Kim, Koh and Boyd 2007).
class DiagonalFactor final : public Factor {
 public:
  DiagonalFactor(const Risk& risk, const LossCurvature& loss, const PenaltyCurvature& penalty,
                 const Model& floor)
      : Factor(risk),
        diagonal_(diagonal_of(loss, floor)),
        inverse_(penalty, flat(diagonal_.coef())) {}

 private:
  Model diagonal_of(const LossCurvature& loss, Model diagonal) const {
    for (Index c = 0; c < risk_.k(); ++c) {
      const Vector weights = loss.weighted_rows(c).col(c);
      const double total = weights.sum() + 1e-300;
      const Moments moments =
          column_moments(risk_.context, risk_.X, PerItem(Vector(weights / total)));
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

}  // namespace fenchel::interior
