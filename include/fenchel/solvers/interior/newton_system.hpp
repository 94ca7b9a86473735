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

// In bytes. A small X is no measure of the memory that there is.
inline double room_beside(const Shape& shape) {
  return shape.bytes() < 1e8 ? 4e8 : shape.spare_bytes();
}

class NewtonPlan {
 public:
  enum class Side : std::uint8_t { features, samples, neither };

  NewtonPlan(const Risk& risk, bool has_spikes, double room) {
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
    if (std::min(by_features, by_samples) == infinity) return;
    side = by_features <= by_samples ? Side::features : Side::samples;
    cost = std::min(by_features, by_samples) + 10 * pass + 100 * (n + p) * k;
  }

  static constexpr int most_steps = 1000;

  Side side = Side::neither;
  double cost = 0;  // of one step of the method
};

class NewtonSystem {
 public:
  NewtonSystem(const Risk& risk, const NewtonPlan& plan) : risk_(risk), side_(plan.side) {
    if (side_ == NewtonPlan::Side::samples)
      columns_ = select_columns(risk.context, risk.X, all_indices(risk.p()),
                                risk.X.has(Order::columns) ? 0 : infinity);
  }

  bool is_factored() const { return side_ != NewtonPlan::Side::neither; }

  // `floor` is a curvature too small to matter, for each coefficient and last for the intercept.
  void factor(const LossCurvature& loss, PenaltyCurvature penalty, const Model& floor) {
    factor_.reset();
    loss_ = &loss;
    penalty_ = std::move(penalty);
    // Rounding must not drive long steps along directions that have no curvature at all.
    penalty_.diagonal += 1e-4 * flat(floor.coef());
    intercept_floor_ = 1e-4 * floor.intercept()[0];
    if (side_ == NewtonPlan::Side::features) {
      factor_ = std::make_unique<FeatureFactor>(risk_, loss, penalty_);
    } else if (side_ == NewtonPlan::Side::samples) {
      factor_ = std::make_unique<SampleFactor>(risk_, *columns_, loss, penalty_, floor);
    } else {
      factor_ = std::make_unique<DiagonalFactor>(risk_, loss, penalty_, floor);
    }
  }

  // Until the residual's square, as the factor measures it, has fallen by `reduction`.
  Model solve(Model right, double reduction) const {
    return ConjugateGradients{[&](const Model& direction) { return times(direction); },
                              [&](const Model& residual) { return factor_->solve(residual); },
                              is_factored() ? 20 : NewtonPlan::most_steps / 2, reduction}
        .solve(std::move(right));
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
  std::unique_ptr<Design> columns_;
  const LossCurvature* loss_ = nullptr;
  PenaltyCurvature penalty_{};
  double intercept_floor_ = 0;
  std::unique_ptr<Factor> factor_;
};

}  // namespace fenchel::interior
