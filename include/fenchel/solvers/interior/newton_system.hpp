// Newton's equations of an interior-point step: ([X 1]' S H [X 1] + P) d = r. They are factored on
// the side of the features or of the samples, whichever is cheaper, and conjugate gradients mend
// what rounding leaves. Where neither factor fits in memory, those do all the work.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/core/conjugate_gradients.hpp"
#include "fenchel/data/columns.hpp"
#include "fenchel/solvers/interior/factors.hpp"

namespace fenchel::interior {

class NewtonPlan {
 public:
  enum class Side : std::uint8_t { features, levels, samples, neither };

  NewtonPlan(const Risk& risk, const Penalty& penalty, double room) {
    const bool has_spikes = !penalty.is_separable() && penalty.has_blocks();
    const Shape& shape = risk.X.shape();
    const auto n = double(risk.n());
    const auto p = double(risk.p());
    const auto k = double(risk.k());
    const double pass = cost::pass(shape, risk.k());
    cost = (risk.loss.traits.smooth ? 100 : most_steps) * (pass + 20 * (n + p) * k);

    const double blocks = risk.loss.traits.couples_outputs ? k * (k + 1) / 2 : k;
    const double by_features =
        8 * p * p * (k * k + 3) > room
            ? infinity
            : blocks * (2 * n * cost::outer_product(shape, risk.p()) + 5 * p * p) +
                  cost::cholesky(risk.p() * risk.k());
    const bool has_columns =
        risk.X.has(Order::columns) || 12 * double(shape.entries) < shape.spare_bytes() / 2;
    const double by_samples = 8 * n * n * (2 * k * k + 1) > room / 2 || !has_columns
                                  ? infinity
                                  : p * n * k * (3 + 0.03 * n * (1 + k * has_spikes)) +
                                        cost::cholesky(risk.n() * risk.k());
    if (penalty.is_separable() && risk.k() == 1) levels = SchurFactor::levels_of(risk);
    const double by_levels = levels.size() > 0 ? SchurFactor::cost_of(risk, levels) : infinity;
    const double least = std::min({by_features, by_levels, by_samples});
    if (least == infinity) return;
    side = least == by_features ? Side::features
           : least == by_levels ? Side::levels
                                : Side::samples;
    has_fallback = side == Side::samples && by_features < std::max(20 * least, 1e8);
    cost = least + 10 * pass + 100 * (n + p) * k;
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
      columns_ = select_columns(risk.context, risk.X, all_indices(risk.p()),
                                risk.X.has(Order::columns) ? 0 : infinity);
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
      factor_ = std::make_unique<FeatureFactor>(risk_, loss, penalty_);
    } else if (side_ == NewtonPlan::Side::levels) {
      factor_ = std::make_unique<LevelFactor>(risk_, levels_, loss, penalty_);
    } else if (side_ == NewtonPlan::Side::samples) {
      factor_ = std::make_unique<SampleFactor>(risk_, *columns_, loss, penalty_, floor);
    } else {
      factor_ = std::make_unique<DiagonalFactor>(risk_, loss, penalty_, floor);
    }
  }

  // Until the residual's square, as the factor measures it, has fallen by `reduction`.
  Model solve(Model right, double reduction) {
    int steps = 0;
    Model step =
        ConjugateGradients{[&](const Model& direction) { return ++steps, times(direction); },
                           [&](const Model& residual) { return factor_->solve(residual); },
                           is_factored() ? 20 : NewtonPlan::most_steps / 2, reduction}
            .solve(std::move(right));
    has_lost_digits_ |= steps > 10;
    return step;
  }

 private:
  Model times(const Model& direction) const {
    Model product;
    risk_.pass(&direction, &product, [&](Range rows, ConstView y, View block) {
      loss_->apply(rows, y, block);
      return 0.0;
    });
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
  std::unique_ptr<Factor> factor_;
};

}  // namespace fenchel::interior
