// A start for a wide problem with a ridge L. Its optimum is w = L^-1 X' a for some a (Kimeldorf and
// Wahba 1971), and there the scores are K a + b and the penalty is a' K a / 2. So Newton's method
// in a needs the kernel K alone, and X is read only to turn the result into a model.
#pragma once

#include <utility>

#include "fenchel/hessian/kernel.hpp"
#include "fenchel/solvers/common/line_search.hpp"

namespace fenchel::detail {

class SpanNewton {
 public:
  // `at` evaluates `start`, which has only an intercept.
  SpanNewton(const Risk& risk, const Kernel& kernel, const Model& start, Evaluation at)
      : risk_(risk),
        kernel_(kernel),
        at_(std::move(at)),
        shares_(zeros(risk.n(), risk.k())),
        intercept_(start.intercept()) {}

  // The kernel may be rounded, so the model is only near the optimum.
  Model run() {
    for (int count = 0; count < most_steps && step(); ++count) risk_.context.poll();
    risk_.samples.weights().inverse().scale(view(shares_));
    Model model;
    risk_.correlate(shares_, model);
    model.centre_gradient(kernel_.centre);
    scale_rows(model.coef(), kernel_.inverse_ridge.data());
    model.intercept() = intercept_;
    model.uncentre(kernel_.centre);
    return model;
  }

 private:
  static constexpr int most_steps = 20;
  // Of the objective. A step with this decrement leaves about its square, which one on X removes.
  static constexpr double last_decrement = 1e-3;

  // Solves a + S u = 0, and that a sums to zero. Returns whether another step is worthwhile.
  bool step() {
    Matrix h;
    risk_.model_curvature(at_, h);
    const KernelPreconditioner system(risk_, kernel_, h, risk_.k());
    if (system.is_singular()) return false;
    Matrix slopes = at_.slopes;
    risk_.samples.weights().scale(view(slopes));
    const Matrix residual = shares_ + slopes;
    Matrix change = kernel_.times(residual);
    const RowVector shift = -system.solve_rows(change, column_sums(read(slopes)));
    change -= residual;

    Matrix moves = kernel_.times(change);
    const double along = (flat(shares_) * flat(moves)).sum();
    const double square = (flat(change) * flat(moves)).sum();
    add_to_rows(view(moves), shift.data());
    risk_.samples.clear_weightless({0, risk_.n()}, view(moves));
    const double decrement = -along - (flat(slopes) * flat(moves)).sum();
    if (!(decrement > 0)) return false;
    const Matrix end = at_.scores + moves;
    const auto penalty = [&](double t) { return penalty_ + t * (along + t * square / 2); };
    const auto value = [&](double t) {
      return excess_between(risk_, at_.scores, end, t) + penalty(t);
    };
    const double before = at_.excess + penalty_;
    const double full = value(1);
    const double length =
        full <= before - armijo * decrement ? 1 : backtrack(value, before, -decrement, full);
    shares_ += length * change;
    intercept_ += length * shift;
    penalty_ = penalty(length);
    at_.scores += length * moves;
    risk_.evaluate_scores(at_);
    return length > 0 && decrement > last_decrement * before;
  }

  const Risk& risk_;
  const Kernel& kernel_;
  Evaluation at_;
  Matrix shares_;        // a
  RowVector intercept_;  // of the centred columns
  double penalty_ = 0;
};

}  // namespace fenchel::detail
