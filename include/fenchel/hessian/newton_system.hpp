// Newton's equations of an interior-point step: ([X 1]' S H [X 1] + P) d = r. They are factored on
// the side of the features or of the samples, whichever is cheaper, and conjugate gradients mend
// what rounding leaves. Where neither factor fits in memory, those do all the work.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "fenchel/core/conjugate_gradients.hpp"
#include "fenchel/hessian/joint_kernel.hpp"
#include "fenchel/penalties/penalty.hpp"

namespace fenchel::detail {

class NewtonPlan {
 public:
  enum class Side : std::uint8_t { features, levels, samples, neither };

  NewtonPlan(const Risk& risk, const Penalty& penalty, double room) {
    const Shape& shape = risk.X.shape();
    const LossTraits& loss = risk.loss.traits;
    const auto entries = double((risk.n() + risk.p()) * risk.k());
    cost = (loss.smooth ? 100 : most_steps) * (risk.pass_cost() + 20 * entries);
    const double by_features = cost::joint_factor(shape, risk.k(), loss.couples_outputs, room);
    const double by_samples =
        cost::joint_kernel(shape, risk.k(), !penalty.is_separable() && penalty.has_blocks(), room);
    if (penalty.is_separable() && risk.k() == 1) levels = SchurFactor::levels_of(risk);
    const double by_levels =
        levels.size() > 0 ? cost::schur_factor(shape, levels.size()) : infinity;
    const double least = std::min({by_features, by_levels, by_samples});
    if (least == infinity) return;
    side = least == by_features ? Side::features
           : least == by_levels ? Side::levels
                                : Side::samples;
    has_fallback = side == Side::samples && by_features < std::max(20 * least, 1e8);
    cost = least + 10 * risk.pass_cost() + 100 * entries;
  }

  static constexpr int most_steps = 1000;

  Side side = Side::neither;
  bool has_fallback = false;  // on the side of the features, which keeps more digits
  Range levels;               // of a one-hot factor, to eliminate
  double cost = 0;            // of one step of the method
};

class NewtonSystem {
 public:
  NewtonSystem(const Risk& risk, const NewtonPlan& plan)
      : risk_(risk), side_(plan.side), levels_(plan.levels), has_fallback_(plan.has_fallback) {
    if (side_ == NewtonPlan::Side::samples)
      columns_ = risk.X.select_columns(risk.context, all_indices(risk.p()),
                                       risk.X.shape().has(Order::columns) ? 0 : infinity, 1);
  }

  bool is_factored() const { return side_ != NewtonPlan::Side::neither; }

  // `floor` is a curvature too small to matter, for each coefficient and last for the intercept.
  void factor(const LossCurvature& loss, PenaltyCurvature penalty, const Model& floor) {
    factor_.reset();
    if (has_fallback_ && has_lost_digits_) side_ = NewtonPlan::Side::features;
    loss_ = &loss;
    penalty_ = std::move(penalty);
    // Rounding must not drive long steps along directions that have no curvature at all.
    penalty_.diagonal += 1e-4 * flat(floor.coef());
    intercept_floor_ = 1e-4 * floor.intercept()[0];
    if (side_ == NewtonPlan::Side::features) {
      factor_ = std::make_unique<JointFactor>(risk_, loss, penalty_, jitter);
    } else if (side_ == NewtonPlan::Side::levels) {
      factor_ = std::make_unique<BlockPreconditioner>(risk_, levels_, loss.diagonal,
                                                      PerItem(Vector(penalty_.diagonal)), jitter);
    } else if (side_ == NewtonPlan::Side::samples) {
      factor_ = std::make_unique<JointKernel>(risk_, *columns_->lines(), loss, penalty_, floor);
    } else {
      factor_ = std::make_unique<JointDiagonal>(risk_, loss, penalty_, floor);
    }
  }

  // Until the residual's square, as the factor measures it, has fallen by `reduction`.
  Model solve(Model right, double reduction) {
    int steps = 0;
    Model step =
        ConjugateGradients{[&](const Model& direction) { return ++steps, times(direction); },
                           [&](Model residual) { return factor_->apply(residual), residual; },
                           is_factored() ? 20 : NewtonPlan::most_steps / 2, reduction}
            .solve(std::move(right));
    has_lost_digits_ |= steps > 10;
    return step;
  }

 private:
  static constexpr double jitter = 1e-14;  // of the diagonal: just above its rounding

  Model times(const Model& direction) const {
    Model product;
    risk_.pass(&direction, &product,
               [&](Range rows, ConstView y, View block) { loss_->apply(rows, y, block); });
    flat(product.coef()) += penalty_.times(flat(direction.coef()));
    product.intercept() += intercept_floor_ * direction.intercept();
    return product;
  }
  const Risk& risk_;
  NewtonPlan::Side side_;
  Range levels_;
  bool has_fallback_;
  bool has_lost_digits_ = false;  // so that the factor is a poor preconditioner
  std::unique_ptr<Design> columns_;
  const LossCurvature* loss_ = nullptr;
  PenaltyCurvature penalty_{};
  double intercept_floor_ = 0;
  std::unique_ptr<Preconditioner> factor_;
};

}  // namespace fenchel::detail
