// A penalty as barriers on linear forms of the coefficients: its l1 term, its bounds and its norms.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/hessian/penalty_curvature.hpp"
#include "fenchel/penalties/penalty.hpp"
#include "fenchel/solvers/interior/barrier.hpp"
#include "fenchel/solvers/interior/interior_balls.hpp"

namespace fenchel::detail {

class PenaltyBarriers {
 public:
  // Each argument is a coefficient times its unit, less the one `lag` entries before if that is
  // set.
  struct Part {
    std::vector<Index> positions;
    Array units;
    Index lag;
    Barrier barrier;

    Array of(const Array& w) const { return arguments(positions, units, lag, w); }
    void add_slope(const Array& slope, Array& total) const {
      for (Index e = 0; e < slope.size(); ++e) {
        total[positions[e]] += units[e] * slope[e];
        if (lag > 0) total[positions[e] - lag] -= slope[e];
      }
    }
  };

  // `sizes` are how far each coefficient can move before that costs about `complementarity`.
  PenaltyBarriers(const Penalty& penalty, ConstView coef, const Array& sizes,
                  double complementarity)
      : outputs_(coef.cols()), ridge_(coef.size()) {
    const Array w = flat(coef);
    Array l1(w.size());
    Array lower(w.size());
    Array upper(w.size());
    penalty.terms.for_each(coef.rows(), outputs_, [&](const Term& term, Index, Index e) {
      l1[e] = term.l1;
      ridge_[e] = term.l2;
      lower[e] = term.lower;
      upper[e] = term.upper;
    });
    add_absolute_values(l1, 0, w, complementarity);
    add_bounds(lower, upper, w, sizes, complementarity);
    add_norms(*penalty.structure(coef.rows(), outputs_), w, complementarity);
  }

  PenaltyCurvature linearise(const Array& w) {
    PenaltyCurvature curvature{outputs_, ridge_};
    for (Part& part : parts) {
      part.barrier.linearise(part.of(w));
      const DiagonalPlusRankOne& own = part.barrier.curvature();
      if (part.lag > 0) {
        curvature.links = own.diagonal;
        continue;
      }
      curvature.diagonal(part.positions) += own.diagonal * part.units.square();
      if (own.runs.empty()) continue;
      curvature.spikes = {{}, own.spike * part.units, own.sign, own.runs};
      curvature.positions = part.positions;
    }
    return curvature;
  }

  // The penalty's slope at w, given a way to get each barrier's.
  template <class SlopeOf>
  Array slope(const Array& w, SlopeOf slope_of) {
    Array total = ridge_ * w;
    for (Part& part : parts) part.add_slope(slope_of(part.barrier), total);
    return total;
  }

  std::vector<Part> parts;

 private:
  static Array arguments(const std::vector<Index>& positions, const Array& units, Index lag,
                         const Array& w) {
    Array result = units * w(positions);
    for (Index e = 0; e < result.size() && lag > 0; ++e) result[e] -= w[positions[e] - lag];
    return result;
  }

  template <class Mask>
  static std::vector<Index> where(const Mask& mask) {
    std::vector<Index> positions;
    for (Index e = 0; e < mask.size(); ++e) {
      if (mask[e]) positions.push_back(e);
    }
    return positions;
  }

  void add_absolute_values(const Array& weights, Index lag, const Array& w,
                           double complementarity) {
    std::vector<Index> positions = where(weights > 0);
    if (positions.empty()) return;
    const Array weight = weights(positions);
    const Array units = Array::Ones(weight.size());
    auto box = std::make_unique<Box>(-weight, weight, 0 * weight,
                                     arguments(positions, units, lag, w), 0, complementarity);
    parts.push_back({std::move(positions), units, lag, {std::move(box), false, 2 * units.sum()}});
  }

  void add_bounds(const Array& all_lower, const Array& all_upper, const Array& w,
                  const Array& sizes, double complementarity) {
    std::vector<Index> positions = where(all_lower > -infinity || all_upper < infinity);
    if (positions.empty()) return;
    const Array size = sizes(positions);
    const Array lower = all_lower(positions);
    // Bounds that coincide get an interior too thin to matter.
    Array upper = all_upper(positions);
    upper = (upper > lower).select(upper, lower + 1e-12 * (size + lower.abs()));
    const Array margin = size.min((upper - lower) / 2);
    const Array start = Array(w(positions)).max(lower + margin).min(upper - margin);
    const auto pairs = double((lower > -infinity).count() + (upper < infinity).count());
    auto box = std::make_unique<Box>(lower, upper, start, 0 * start, 0, complementarity);
    parts.push_back(
        {std::move(positions), Array::Ones(size.size()), 0, {std::move(box), true, pairs}});
  }

  void add_norms(Structure norms, const Array& w, double complementarity) {
    using enum Structure::Kind;
    if (norms.runs.empty()) return;
    if (norms.kind == variation) {
      Array weights = Array::Constant(w.size(), norms.weights[0]);
      weights.head(outputs_).setZero();
      add_absolute_values(weights, outputs_, w, complementarity);
      return;
    }
    const Array units = Eigen::Map<const Array>(norms.units.data(), std::ssize(norms.units));
    const bool is_constraint = norms.kind == l1_ball || norms.kind == l2_ball;
    const bool is_round = norms.is_round();
    const Array normal = double(!is_constraint) * arguments(norms.positions, units, 0, w);
    std::unique_ptr<Set> balls;
    if (is_round) {
      balls = std::make_unique<L2Balls>(norms.runs, norms.weights, normal, complementarity);
    } else {
      balls = std::make_unique<L1Balls>(norms.runs, norms.weights, normal, complementarity);
    }
    const auto pairs = double(is_round ? std::ssize(norms.runs) : 2 * units.size());
    parts.push_back(
        {std::move(norms.positions), units, 0, {std::move(balls), is_constraint, pairs}});
  }

  Index outputs_;
  Array ridge_;
};

}  // namespace fenchel::detail
