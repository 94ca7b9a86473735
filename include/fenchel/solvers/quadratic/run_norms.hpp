// The Euclidean norms of a group penalty, as a quasi-Newton method sees them. Each is smooth away
// from zero, and from zero it is linear along every ray. Arrays hold the row-major coefficients.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "fenchel/penalties/penalty.hpp"

namespace fenchel::detail {

class RunNorms {
 public:
  using Array = Eigen::ArrayXd;

  // Empty if the penalty adds anything else to its terms. A separable one has no runs.
  static std::optional<RunNorms> of(const Penalty& penalty, Index features, Index outputs) {
    if (penalty.is_separable()) return RunNorms({});
    auto structure = penalty.structure(features, outputs);
    if (!structure || structure->kind != Structure::Kind::euclidean || penalty.terms.is_bounded() ||
        std::ranges::any_of(structure->units, [](double unit) { return unit != 1; }))
      return std::nullopt;
    return RunNorms(std::move(*structure));
  }

  bool empty() const { return structure_.runs.empty(); }

  // Turns the least subgradient of the rest of the objective at x into that of all of it. Runs that
  // stay at zero cease to be `free`.
  void add_slopes(const Array& x, Array& slopes, Array& free) const {
    for_runs([&](Run run, double weight) {
      if (const double norm = norm_of(run, x); norm > 0) {
        for (const Index a : run) slopes[a] += weight / norm * x[a];
        return;
      }
      const double share = std::max(1 - weight / norm_of(run, slopes), 0.0);
      for (const Index a : run) {
        slopes[a] *= share;
        free[a] *= double(share > 0);
      }
    });
  }

  // A run that would turn against itself stops at zero, and one leaves zero only straight downhill.
  void clip(const Array& from, const Array& slopes, Array& to) const {
    for_runs([&](Run run, double) {
      if (norm_of(run, from) > 0) {
        if (dot(run, from, to) > 0) return;
        for (const Index a : run) to[a] = 0;
        return;
      }
      const double length = -dot(run, slopes, to) * inverse_or_zero(dot(run, slopes, slopes));
      for (const Index a : run) to[a] = length > 0 ? -length * slopes[a] : 0;
    });
  }

  void add_change_of_slopes(const Array& from, const Array& to, Array& change) const {
    for_runs([&](Run run, double weight) {
      const double before = norm_of(run, from);
      const double after = norm_of(run, to);
      if (before == 0 || after == 0) return;
      for (const Index a : run) change[a] += weight * (to[a] / after - from[a] / before);
    });
  }

  // Divides v by a diagonal plus the norms' curvature, which is weight / norm across a run and none
  // along it (the formula of Sherman and Morrison).
  Array divided(const Array& x, const Array& diagonal, const Array& v) const {
    Array result = v / diagonal;
    for_runs([&](Run run, double weight) {
      const double norm = norm_of(run, x);
      if (norm == 0) return;
      const double across = weight / norm;
      double along = 0;
      double square = 0;
      for (const Index a : run) {
        result[a] = 1 / (diagonal[a] + across);
        along += x[a] * result[a] * v[a];
        square += x[a] * x[a] * result[a] * diagonal[a];
      }
      const double pull = across * along * inverse_or_zero(square);
      for (const Index a : run) result[a] *= v[a] + pull * x[a];
    });
    return result;
  }

 private:
  using Run = std::span<const Index>;

  explicit RunNorms(Structure structure) : structure_(std::move(structure)) {}

  template <class Visit>
  void for_runs(Visit visit) const {
    for (std::size_t r = 0; const Range run : structure_.runs)
      visit(Run(structure_.positions).subspan(run.begin, run.size()), structure_.weights[r++]);
  }

  static double dot(Run run, const Array& a, const Array& b) {
    double sum = 0;
    for (const Index e : run) sum += a[e] * b[e];
    return sum;
  }
  static double norm_of(Run run, const Array& x) { return std::sqrt(dot(run, x, x)); }

  Structure structure_;
};

}  // namespace fenchel::detail
