// The derivatives of each sample's loss that a summary stands on.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <vector>

#include "fenchel/risk/separation.hpp"

namespace fenchel::detail {

struct Derivatives {
  Matrix slopes;
  Matrix
      curvature;  // the diagonal where the loss couples outputs, and a bound where it couples rows
  std::shared_ptr<const Hazards> hazards = {};  // only then
};

// Exact, unlike the curvature that steers a solver.
inline Derivatives derivatives_at(const Risk& risk, const Matrix& scores) {
  Derivatives at{Matrix(scores.rows(), scores.cols()), Matrix(scores.rows(), scores.cols())};
  if (const auto* likelihood = risk.samples.likelihood()) {
    at.hazards = std::make_shared<Hazards>(risk.hazards_at(scores));
    flat(at.slopes) = at.hazards->slopes();
    flat(at.curvature) = flat(at.slopes) + likelihood->events;
    return at;
  }
  risk.for_held([&](Range rows, ConstView y, View scratch) {
    const View u = rows_of(at.slopes, rows);
    risk.loss.evaluate(y, rows_of(scores, rows), scratch, u);
    risk.loss.second_derivative(y, rows_of(scores, rows), read(u), rows_of(at.curvature, rows));
  });
  return at;
}

// Takes out the rows that are separated, whose slopes vanish on the way to the optimum. `pushed` is
// a model that has gone that way. Returns whether there are any.
inline bool drop_separated_rows(const Risk& risk, const Model& pushed, Derivatives& at) {
  constexpr double vanished = 1e-8;  // of the typical slope, as in a fit's own diagnosis
  Evaluation there = risk.value_at(pushed);
  Matrix& kept = there.slopes;
  Matrix& scores = there.scores;
  drop_vanished(risk, kept, vanished);
  if (at.hazards) {  // a row that has no event leaves the risk sets
    const auto is_gone = flat(kept) == 0 && risk.samples.likelihood()->events == 0;
    flat(scores) = is_gone.select(-infinity, flat(scores));
    const bool has_any = (is_gone && flat(at.curvature) > 0).any();
    if (has_any) at = derivatives_at(risk, scores);
    return has_any;
  }
  return risk.for_samples([&](Range rows, ConstView y, View sign) {
    open_directions(risk.loss, y, sign);
    const auto is_gone = flat(rows_of(kept, rows)) == 0 && flat(sign) != 0;
    const View u = rows_of(at.slopes, rows);
    flat(u) = is_gone.select(0, flat(u));
    risk.loss.clip(y, u);
    flat(rows_of(at.curvature, rows)) = is_gone.select(0, flat(rows_of(at.curvature, rows)));
    return is_gone.count();
  }) > 0;
}

inline double normal_density(double x) {
  return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

inline double normal_quantile(double level) {
  double below = -40;
  double above = 40;
  for (int step = 0; step < 60; ++step) {
    const double middle = (below + above) / 2;
    (std::erfc(-middle / std::numbers::sqrt2) / 2 < level ? below : above) = middle;
  }
  return below;
}

// The width of a kernel for the residuals' density at this quantile, by the rule of Hall and
// Sheather (1988) on the scale of the residuals (Koenker 2005, section 3.4).
inline double kernel_width(std::vector<double> residuals, double level) {
  const Index n = std::ssize(residuals);
  const double x = normal_quantile(level);
  double width = std::cbrt(1.5 * std::pow(normal_quantile(0.975) * normal_density(x), 2) /
                           (2 * x * x + 1) / double(n));
  while (width > std::min(level, 1 - level)) width /= 2;
  std::ranges::sort(residuals);
  const auto quantile = [&](double share) {
    const double place = share * double(n - 1);
    const auto below = Index(place);
    return std::lerp(residuals[below], residuals[std::min(below + 1, n - 1)],
                     place - double(below));
  };
  const Eigen::ArrayXd all = Eigen::Map<const Eigen::ArrayXd>(residuals.data(), n);
  const double deviation = std::sqrt((all - all.mean()).square().sum() / double(n - 1));
  constexpr double normal_quartiles = 1.34;  // their distance, in deviations
  const double spread = (quantile(0.75) - quantile(0.25)) / normal_quartiles;
  // Where most residuals are tied at zero, the quartiles differ by rounding alone.
  const double scale = spread > 1e-6 * deviation ? std::min(deviation, spread) : deviation;
  return (normal_quantile(level + width) - normal_quantile(level - width)) * scale;
}

// A quantile loss has no curvature, and its expectation has the residuals' density at zero. This is
// Powell's (1991) kernel estimate of that. Without clusters only a slope's square matters, and each
// is replaced by its expectation.
inline Derivatives quantile_derivatives(const Risk& risk, const Matrix& scores, bool has_clusters) {
  Derivatives at = derivatives_at(risk, scores);
  const double target = 0;
  double below = -infinity;
  double above = infinity;
  risk.loss.clip({&target, 1, 1}, {&below, 1, 1});
  risk.loss.clip({&target, 1, 1}, {&above, 1, 1});
  std::vector<double> residuals;
  for (Index i = 0; i < scores.rows(); ++i) {
    at.curvature(i) = risk.samples.target(i, 0) - scores(i);
    if (risk.samples.weights()[i] > 0) residuals.push_back(at.curvature(i));
  }
  const double width = kernel_width(std::move(residuals), below / (below - above));
  for (double& entry : flat(at.curvature))
    entry = width > 0 ? (above - below) * normal_density(entry / width) / width : 0;
  if (!has_clusters) at.slopes.setConstant(std::sqrt(-below * above));
  return at;
}

}  // namespace fenchel::detail
