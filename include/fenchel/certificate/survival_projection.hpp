// A dual point of Cox's loss that meets some equalities, and a bound on its share of the gap.
//
// The loss is a sum of log-sum-exps, and its slopes a sum of their probabilities. For a change d of
// the scores, u = slopes + H d multiplies each probability by 1 + (d less its mean in that term).
// If d spans r <= 1 in each stratum, they stay probabilities. The gap is then at most the
// divergence between the new and the old, which is at most (1 + r) d' H d / 2.
#pragma once

#include <algorithm>
#include <optional>

#include "fenchel/certificate/projection.hpp"

namespace fenchel::detail {

class SurvivalProjection : Projection {
 public:
  using Projection::Projection;

  // Sets u, and returns the bound. Empty if it does not get there.
  std::optional<double> run(const Evaluation& at, Matrix& u) {
    if (!(at.excess < infinity)) return std::nullopt;
    const PartialLikelihood& likelihood = *risk_.samples.likelihood();
    // Rows that are all but separated leave the risk sets, which costs what the loss falls by.
    u = at.slopes;
    drop_vanished(risk_, u);
    const Eigen::ArrayXd scores =
        (flat(u) != flat(at.slopes) && likelihood.events == 0).select(-infinity, flat(at.scores));
    const Hazards hazards(likelihood, scores.data());
    const Eigen::ArrayXd slopes = flat(u) = hazards.slopes();
    double gap = std::max(at.excess - hazards.excess(), 0.0);
    // Each slope is a difference, and has the rounding of both its parts.
    Model limit = absolute_correlation(magnitudes_, Matrix(slopes + 2 * likelihood.events));
    limit.all() *= rounding_level(risk_.n());

    Eigen::ArrayXd change = Eigen::ArrayXd::Zero(slopes.size());
    double moved = 0;
    for (int round = 0; round < most_rounds; ++round) {
      Model residual;
      risk_.correlate(u, residual);
      residual.all() = (wanted_.all() - residual.all()) * active_.all();
      residual.intercept().setZero();
      if ((residual.all().abs() <= limit.all()).all()) return gap + moved;
      if (round == 0) precondition(u);
      const auto times = [&](const Model& d) { return risk_.hessian_times(hazards, damping_, d); };
      change += flat(risk_.moves_of(solve(times, std::move(residual), limit)));
      const double range = range_of(change, scores);
      if (!(range <= 1)) break;
      const Eigen::ArrayXd product = hazards.hessian_times(change);
      flat(u) = slopes + product;
      moved = (1 + range) / 2 * std::abs((likelihood.weights * change * product).eval().sum());
    }
    return std::nullopt;
  }

 private:
  static constexpr int most_rounds = 4;  // the equations are linear: later ones only refine

  double range_of(const Eigen::ArrayXd& change, const Eigen::ArrayXd& scores) const {
    const auto highest = [&](double sign) {
      const Eigen::ArrayXd own = (scores > -infinity).select(sign * change, -infinity);
      return risk_.samples.likelihood()->highest(own.data());
    };
    return change.allFinite() ? (highest(1) + highest(-1)).maxCoeff() : infinity;
  }
};

}  // namespace fenchel::detail
