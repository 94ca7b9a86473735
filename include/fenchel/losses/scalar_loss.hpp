// Makes a Loss out of formulas for one target and one prediction, added up over the outputs.
#pragma once

#include <algorithm>

#include "fenchel/losses/loss.hpp"

namespace fenchel {

struct Interval {
  double lower = -infinity;
  double upper = infinity;

  double clip(double value) const { return std::min(std::max(value, lower), upper); }

  Interval times(double factor) const {
    return {std::min(factor * lower, factor * upper), std::max(factor * lower, factor * upper)};
  }
};

// Where a dual variable heads, and a bound on the loss's curvature on the way there.
struct DualTarget {
  double slope;
  double curvature;
};

// Formulas provides, for doubles:
//   excess_at(y, z), slope_at(y, z)   the loss less its floor, and its derivative
//   curvature_at(y, u)                the second derivative where the slope is u
//   gap_at(y, z, u)                   loss(z) + conjugate(u) - u z
// and may replace domain, model_curvature_at, dual_target and step_at.
template <class Formulas>
class ScalarLoss : public Loss {
 public:
  using Loss::Loss;

  Interval domain(double /*y*/) const { return {}; }
  double model_curvature_at(double y, double /*z*/, double u) const {
    return self().curvature_at(y, u);
  }
  DualTarget dual_target(double y, double z, double /*u*/) const {
    return {self().slope_at(y, z), traits.curvature_bound};
  }
  // MISO's update (Mairal 2015) with the mixing weight of SDCA (Shalev-Shwartz and Zhang 2013).
  double step_at(double y, double z, double u, double q, double& gap) const {
    const auto [slope, curvature] = self().dual_target(y, z, u);
    const Interval allowed = self().domain(y);
    const double full = allowed.clip(slope) - u;
    gap += full * (slope - u - full / 2) / curvature;
    return allowed.clip(u + (slope - u) / (1 + q * curvature)) - u;
  }

  void evaluate(ConstView y, ConstView z, View excess, View slope) const override {
    fill(excess, [&](Index i) { return self().excess_at(y.data()[i], z.data()[i]); });
    fill(slope, [&](Index i) { return self().slope_at(y.data()[i], z.data()[i]); });
  }
  void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const override {
    fill(terms, [&](Index i) { return self().gap_at(y.data()[i], z.data()[i], u.data()[i]); });
  }
  void clip(ConstView y, View u) const override {
    fill(u, [&](Index i) { return self().domain(y.data()[i]).clip(u.data()[i]); });
  }
  void apply_curvature(ConstView y, ConstView u, View change) const override {
    fill(change,
         [&](Index i) { return change.data()[i] * self().curvature_at(y.data()[i], u.data()[i]); });
  }
  void curvature(ConstView y, ConstView u, View h) const override {
    fill(h, [&](Index i) { return self().curvature_at(y.data()[i], u.data()[i]); });
  }
  void model_curvature(ConstView y, ConstView z, ConstView u, View h) const override {
    fill(h,
         [&](Index i) { return self().model_curvature_at(y.data()[i], z.data()[i], u.data()[i]); });
  }
  void slope(const double* y, const double* z, Index k, double* u) const override {
    for (Index c = 0; c < k; ++c) u[c] = self().slope_at(y[c], z[c]);
  }
  double ascend(const double* y, const double* z, const double* u, Index k, double q,
                double* step) const override {
    double gap = 0;
    for (Index c = 0; c < k; ++c) step[c] = self().step_at(y[c], z[c], u[c], q, gap);
    return gap;
  }

 protected:
  template <class Formula>
  static void fill(View out, Formula formula) {
    double* values = out.data();
    const Index size = out.size();
    for (Index i = 0; i < size; ++i) values[i] = formula(i);
  }

 private:
  const Formulas& self() const { return static_cast<const Formulas&>(*this); }
};

}  // namespace fenchel
