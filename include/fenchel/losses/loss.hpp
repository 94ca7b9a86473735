// A loss sees targets y, predictions z and dual variables u, and knows nothing of X. Each argument
// is a block with one row per sample and one column per output. Classes come as +1 and -1.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>

#include "fenchel/core/types.hpp"

namespace fenchel {

enum class Target : std::uint8_t {
  real,
  count,          // not negative
  class_or_rest,  // one output for two classes, and otherwise one problem per class
  classes,        // one output per class
  positive,
  proportion,  // from 0 to 1
  survival,    // times and events
};

struct LossTraits {
  Target target = Target::real;
  double curvature_bound = 1;  // on the second derivative; infinite if there is none
  double slope_bound = infinity;
  bool smooth = true;  // false if the slope jumps
  bool quadratic = false;
  // The conjugate is u y + tube |u| + u^2 / (2 curvature_bound), on an interval that has an end
  // unless there is a tube.
  bool piecewise = false;
  double tube = 0;  // errors up to this size cost nothing
  // For some targets the loss only tends to its floor, as the score goes to infinity.
  bool has_asymptote = false;
  double tail_rate = 1;          // it does so at least as fast as exp(-tail_rate |z|)
  bool couples_outputs = false;  // true if adding one number to all outputs changes nothing

  // Whether `Loss::ascend` can move a dual variable.
  bool has_dual_steps() const { return !smooth || curvature_bound < infinity; }
  // Whether it is Cox's, and so no sum over the rows. Adding one number to all scores changes
  // nothing.
  bool couples_rows() const { return target == Target::survival; }
  // Whether the curvature of each entry is all of the Hessian.
  bool is_separable() const { return !couples_outputs && !couples_rows(); }
  bool classifies() const { return target == Target::class_or_rest || target == Target::classes; }
};

class Loss : public Interface {
 public:
  explicit Loss(const LossTraits& traits) : traits(traits) {}

  // The loss less its floor, as terms to add up, and its slope in z.
  virtual void evaluate(ConstView y, ConstView z, View excess, View slope) const = 0;
  // The least value that the loss takes for this target.
  virtual double floor(double /*y*/) const { return 0; }
  // A good constant prediction for targets with this mean.
  virtual double constant_for(double mean) const = 0;

  // The terms of loss(z) + conjugate(u) - u z, without the cancellation of that formula.
  virtual void fenchel_young(ConstView y, ConstView z, ConstView u, View terms) const = 0;
  // Moves u into the domain of the conjugate.
  virtual void clip(ConstView y, View u) const = 0;

  // Multiplies each row of `change` by the second derivative at the point whose slope is u. That
  // is how far u is free to move: it vanishes at the ends of the domain.
  virtual void apply_curvature(ConstView y, ConstView u, View change) const = 0;
  // The diagonal of the same.
  virtual void curvature(ConstView y, ConstView u, View h) const = 0;
  // The same at the scores z, and exact, for standard errors. A summary's proofs also need it to
  // have one peak, or to be log-convex, or to vanish only where the slope does.
  virtual void second_derivative(ConstView y, ConstView /*z*/, ConstView u, View h) const {
    curvature(y, u, h);
  }
  // The diagonal that a Newton step should use: not zero where the loss is steep and straight.
  virtual void model_curvature(ConstView y, ConstView z, ConstView u, View h) const = 0;

  // One sample at a time, for stochastic solvers: k targets, k predictions, k results.
  virtual void slope(const double* y, const double* z, Index k, double* u) const = 0;
  // A step from u that raises u' z - conjugate(u) - q |step|^2 / 2, where z stays fixed. Returns
  // an estimate of the sample's share of the duality gap before the step.
  virtual double ascend(const double* y, const double* z, const double* u, Index k, double q,
                        double* step) const = 0;

  // For each sample, the v that maximises v' z - conjugate(v) - q |v - u|^2 / 2: the slope at
  // z - q (v - u). Here u may be outside the domain, and q is the same along a row. This version
  // repeats `ascend` on each entry, so a loss that couples the outputs has to replace it.
  virtual void proximal_slopes(ConstView y, ConstView z, ConstView u, ConstView q, View v) const {
    constexpr int most_steps = 50;
    constexpr double settled = 1e-4;  // as a share of the whole move, which shrinks as a fit ends
    flat(v) = flat(u);
    clip(y, v);
    for (Index e = 0; e < v.size(); ++e) {
      for (int count = 0; count < most_steps; ++count) {
        const double score = z(e) - q(e) * (v(e) - u(e));
        double step = 0;
        ascend(y.data() + e, &score, &v(e), 1, q(e), &step);
        v(e) += step;
        if (!(std::abs(step) > settled * std::abs(v(e) - u(e)))) break;
      }
    }
  }

  // For a loss with a bound on its slope: the loss whose conjugate is larger by width u^2 / 2.
  // `damping` is the share of reweighted least squares' curvature that its straight parts get.
  virtual std::unique_ptr<Loss> smoothed(double /*width*/, double /*damping*/) const {
    return nullptr;
  }

  const LossTraits traits;
};

}  // namespace fenchel
