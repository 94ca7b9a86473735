// The default strengths of a path: a geometric grid down from the largest that makes a difference.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "fenchel/core/limits.hpp"
#include "fenchel/fit/validated_problem.hpp"

namespace fenchel::detail {

class LambdaGrid {
 public:
  explicit LambdaGrid(ValidatedProblem& call)
      : call_(call),
        unit_(call.penalties.make({.lambd = 1})),
        baseline_(Baseline::fit(call.robust_risk(), *unit_)),
        model_(baseline_.model) {}

  // Also finds `first_model`.
  std::vector<double> lambds(Index count, std::optional<double> min_ratio) {
    require(count > 0 && count <= most_lambdas, "n_lambdas must be from 1 to ", most_lambdas,
            ", but it is ", count);
    require(min_ratio.value_or(1) > 0 && min_ratio.value_or(1) <= 1,
            "lambda_min_ratio must be above 0 and at most 1, but it is ", min_ratio.value_or(1));
    const bool is_ridge = unit_->terms.l2.max() > 0;
    const double top = is_ridge ? ridge_top() : norm_top();
    const double ratio = min_ratio.value_or(is_ridge                          ? 1e-6
                                            : call_.risk.n() < call_.risk.p() ? 1e-2
                                                                              : 1e-3);
    std::vector<double> grid(count);
    for (Index i = 0; i < count; ++i) {
      grid[i] =
          (top > 0 ? top : 1) * std::pow(ratio, double(i) / double(std::max<Index>(count - 1, 1)));
    }
    return grid;
  }

  // The solution at the first lambd, or a start for it.
  const Model& first_model() const { return model_; }

 private:
  std::unique_ptr<Penalty> at(double lambd) const {
    return call_.penalties.make({lambd, call_.options.lambd2, call_.options.lambd3});
  }

  // No ridge zeroes a model. This one lets it gain about a thousandth of the null objective.
  double ridge_top() {
    const Matrix v = correlation_at(call_.robust_risk(), model_);
    double gain = 0;
    for (Index j = 0; j < v.rows(); ++j)
      gain += v.row(j).squaredNorm() * inverse_or_zero(2 * unit_->terms.l2[j]);
    return 1000 * gain * inverse_or_zero(baseline_.excess.sum());
  }

  // The least lambd at which the model that an infinite lambd leaves is optimal.
  double norm_top() {
    const FreeDirections free = unit_->free_directions(call_.risk.p());
    const bool leaves_nothing =
        unit_->is_separable() ? unit_->terms.l1.min() > 0 : free.features.empty() && !free.constant;
    double top = holding_lambd(correlation_at(call_.robust_risk(), model_));
    if (leaves_nothing && call_.risk.loss.traits.smooth) return top;
    for (int attempt = 0; attempt < 10 && top > 0; ++attempt) {
      const double large = 10 * top;
      const auto penalty = at(large);
      top = holding_lambd(correlation_at_optimum({call_.robust_risk(), *penalty}, baseline_, model_,
                                                 call_.options.random_state));
      if (top < 0.9 * large) break;
    }
    return top;
  }

  // The least lambd that keeps the penalised part of the model from moving.
  double holding_lambd(Matrix v) {
    const ConstView w = read(model_.coef());
    if (unit_->is_separable()) {
      double top = 0;
      unit_->terms.for_each(v.rows(), v.cols(), [&](const Term& term, Index, Index e) {
        const bool is_blocked = w.data()[e] == (v(e) > 0 ? term.upper : term.lower);
        if (!is_blocked) top = std::max(top, std::abs(v(e)) * inverse_or_zero(term.l1));
      });
      const double added = call_.penalties.entry.strengths == 3 ? call_.penalties.given.lambd2 : 0;
      return std::max(top - added, 0.0);  // a row penalty on one output adds lambd2 to lambd
    }
    const auto penalty = at(1);
    if (!unit_->has_blocks() && penalty->terms.l1.max() > 0 && (flat(w) == 0).all()) {
      const double enough = flat(v).abs().sum() + double(v.rows()) * penalty->terms.l1.max();
      return least_gauge(1e-12 * enough, enough,
                         [&](double lambd) { return at(lambd)->gauge(read(v), true) <= 1; });
    }
    Terms rest = penalty->terms;
    rest.lower = -infinity;
    rest.for_each(v.rows(), v.cols(), [&](const Term& term, Index, Index e) {
      v(e) -= term.nearest_slope(w.data()[e], v(e));
    });
    return unit_->gauge(read(v), true);
  }

  ValidatedProblem& call_;
  std::unique_ptr<Penalty> unit_;
  Baseline baseline_;
  Model model_;
};

}  // namespace fenchel::detail
