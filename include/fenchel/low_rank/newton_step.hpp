// Minimises the quadratic model of one line's loss, plus its penalty, in one of three ways.
#pragma once

#include "fenchel/low_rank/line_design.hpp"

namespace fenchel::low_rank {

struct LineModel {
  LineDesign& design;
  const double* curvatures;  // one for each entry, or null for ones
  const Term& term;
  const double* x;
};

// Each method uses up the loss's `gradient` at x, and leaves its answer less x in `step`.
class NewtonStep {
 public:
  explicit NewtonStep(Index rank)
      : gradient(padded(rank)),
        step(padded(rank)),
        rank_(rank),
        hessian_(padded(rank), padded(rank)),
        inverse_(padded(rank)),
        direction_(padded(rank)),
        product_(padded(rank)) {}

  // For a ridge. LAPACK's cost for each call is many times the work at these sizes.
  void by_elimination(const LineModel& model) {
    const Index width = step.size();
    model.design.gram(model.curvatures, hessian_);
    for (Index i = 0; i < rank_; ++i) {
      // The diagonal is raised a little, since a line may have fewer entries than the rank.
      hessian_(i, i) += 1e-11 * hessian_(i, i) + model.term.l2;
      gradient[i] += model.term.l2 * model.x[i];
    }
    for (Index i = 0; i < rank_; ++i) {
      const double* pivot_row = &hessian_(i, 0);
      const double inverse = inverse_[i] = inverse_or_zero(pivot_row[i]);
      for (Index r = i + 1; r < rank_; ++r) {
        const double share = pivot_row[r] * inverse;
        double* row = &hessian_(r, 0);
        for (Index c = r - r % simd::width; c < width; c += simd::width) {
          simd::store(row + c, simd::load(row + c) - share * simd::load(pivot_row + c));
        }
        gradient[r] -= share * gradient[i];
      }
    }
    step.setZero();
    for (Index i = rank_ - 1; i >= 0; --i) {
      const double entry = step[i] = -gradient[i] * inverse_[i];
      for (Index r = 0; r < i; ++r) gradient[r] += hessian_(r, i) * entry;
    }
  }

  // For a ridge, roughly and without the Hessian (Takacs, Pilaszy and Tikk 2011). `squares` is the
  // mean square of each column of a typical design, and serves as the preconditioner.
  void by_conjugate_gradients(const LineModel& model, const Vector& squares) {
    const Index size = model.design.size();
    const Eigen::Map<const Eigen::ArrayXd> curvatures(model.curvatures, size);
    const double weight = model.curvatures ? curvatures.sum() : double(size);
    inverse_ = (weight * squares.array() + model.term.l2).max(1e-290).inverse();
    gradient += model.term.l2 * Eigen::Map<const Vector>(model.x, step.size());
    step.setZero();
    direction_ = -inverse_.cwiseProduct(gradient);
    double residual = -direction_.dot(gradient);
    double gained = 0;
    for (int round = 1;; ++round) {
      model.design.multiply_by_gram(model.curvatures, direction_.data(), product_.data());
      product_ += model.term.l2 * direction_;
      const double dHd = product_.dot(direction_);
      if (!(dHd > 0)) return;
      const double length = residual / dHd;
      step += length * direction_;
      gained += length * residual;
      gradient += length * product_;
      product_ = inverse_.cwiseProduct(gradient);
      const double previous = std::exchange(residual, product_.dot(gradient));
      if (round == 3 || length * residual < 0.02 * gained) return;
      direction_ = residual / previous * direction_ - product_;
    }
  }

  // For any penalty. It stops when a cycle adds less than the share `slack` to the gain.
  void by_coordinates(const LineModel& model, double slack) {
    const Index width = step.size();
    model.design.gram(model.curvatures, hessian_);
    for (Index i = 0; i < rank_; ++i) {
      for (Index c = 0; c < i; ++c) hessian_(i, c) = hessian_(c, i);
      inverse_[i] = inverse_or_zero(hessian_(i, i) + model.term.l2);
    }
    Vector& point = direction_ = Eigen::Map<const Vector>(model.x, width);
    double gained = 0;
    for (int cycle = 0; cycle < 200; ++cycle) {
      double gain = 0;
      for (Index i = 0; i < rank_; ++i) {
        const double* row = &hessian_(i, 0);
        const double pull = soft_threshold(row[i] * point[i] - gradient[i], model.term.l1);
        const double next = model.term.clip(pull * inverse_[i]);
        const double change = next - std::exchange(point[i], next);
        if (change == 0) continue;
        gain += (row[i] + model.term.l2) * change * change;
        for (Index c = 0; c < width; c += simd::width) {
          simd::store(&gradient[c], simd::load(&gradient[c]) + change * simd::load(row + c));
        }
      }
      gained += gain;
      if (gain <= slack * gained) break;
    }
    step = point - Eigen::Map<const Vector>(model.x, width);
  }

  Vector gradient;
  Vector step;

 private:
  Index rank_;
  Matrix hessian_;
  Vector inverse_;
  Vector direction_;
  Vector product_;
};

}  // namespace fenchel::low_rank
