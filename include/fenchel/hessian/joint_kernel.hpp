// The inverse of a joint Hessian on the side of the samples, for wide problems.
#pragma once

#include <cmath>
#include <utility>

#include "fenchel/hessian/joint_factors.hpp"

namespace fenchel::detail {

// By the Woodbury identity, from the factor of (S H)^-1 + [X 1] P^-1 [X 1]', output after output.
class JointKernel final : public CentredInverse {
 public:
  JointKernel(const Risk& risk, const Lines& columns, const LossCurvature& loss,
              const PenaltyCurvature& penalty, const Model& floor)
      : CentredInverse(risk),
        risk_(risk),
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
    const DiagonalPlusRankOne& spikes = inverse_.spikes;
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

  const Risk& risk_;
  const Lines& columns_;
  PenaltyInverse inverse_;
  double intercept_inverse_;
  Matrix flexibility_;
  int rounds_;
  Cholesky factor_;
  mutable LineBuffer buffer_;
};

}  // namespace fenchel::detail
