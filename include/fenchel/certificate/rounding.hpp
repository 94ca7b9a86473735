// How far rounding in the predictions can have moved the objective and the gap, in each output.
#pragma once

#include <algorithm>

#include "fenchel/risk/sizes.hpp"

namespace fenchel::detail {

// A prediction is off by up to d = 2 epsilon (|x| . |w| + |b| + |offset| + |y|), which costs
// |slope| d + curvature d^2 / 2.
class RoundingAllowance {
 public:
  explicit RoundingAllowance(const Risk& risk) : risk_(risk), fixed_(RowVector::Ones(risk.k())) {
    const auto root_mean_square = [&](auto fill) -> RowVector {
      return output_means(risk,
                          [&](Range rows, ConstView y, View block) {
                            fill(rows, y, block);
                            flat(block) = flat(block).square();
                          })
          .cwiseSqrt();
    };
    if (subtracts_targets())
      fixed_ = root_mean_square([](Range, ConstView y, View block) { block = y; });
    if (risk.samples.has_offset()) {
      fixed_ += root_mean_square([&](Range rows, ConstView, View block) {
        block.setZero();
        risk.samples.finish_scores(rows, block);
      });
    }
  }

  // A bound on the curvature, or its mean at these slopes where it has none.
  RowVector curvature(const Matrix& slopes) const {
    const LossTraits& loss = risk_.loss.traits;
    if (loss.smooth && loss.curvature_bound == infinity) return curvature_by_output(risk_, slopes);
    return RowVector::Constant(risk_.k(), loss.curvature_bound);
  }

  // From root mean squares, without a pass over X.
  RowVector rough(const Model& model, const RowVector& slope_size, const RowVector& curvature,
                  double excess) const {
    const auto allowance = [&](const RowVector& products) {
      return cost_of(2 * epsilon * (products + model.intercept().cwiseAbs() + fixed_), slope_size,
                     curvature);
    };
    const auto quick = quick_score_size(risk_, model.coef());
    if (quick && allowance(*quick).sum() < 1e-11 * excess) return allowance(*quick);
    const Moments& moments = risk_.moments();
    return allowance(score_size(model.coef(), [&](Index j) { return moments.spread(j, false); }));
  }

  // Row by row, from the steepest slope within d of each score. A huge entry of X then costs
  // nothing where the loss is flat. The loss is steepest in the direction that its target gives.
  RowVector row_by_row(const Model& model, const Matrix& scores) const {
    const Matrix products = absolute_scores(risk_, model.coef());
    const RowVector intercepts = model.intercept().cwiseAbs();
    return output_means(risk_, [&](Range rows, ConstView y, View block) {
      Matrix error = Matrix::Zero(rows.size(), risk_.k());
      risk_.samples.finish_scores(rows, view(error));
      flat(error) = flat(error).abs() + flat(rows_of(products, rows));
      subtracts_targets() ? flat(error) += flat(y).abs() : flat(error) += 1;
      add_to_rows(view(error), intercepts.data());
      flat(error) *= 2 * epsilon;
      Matrix moved = error;
      Matrix unused = error;
      Matrix slopes = error;
      block.setZero();
      for (const double side : {-1.0, 1.0}) {
        flat(moved) =
            flat(rows_of(scores, rows)) + side * (flat(y) < 0).select(-flat(error), flat(error));
        risk_.loss.evaluate(y, read(moved), view(unused), view(slopes));
        flat(block) = flat(block).max(flat(slopes).abs() * flat(error));
      }
    });
  }

  // The loss of a constant model that is right but for the last few bits of each target.
  RowVector of_exact_fit(const Model& constant, const RowVector& curvature) const {
    return cost_of(32 * epsilon * (constant.intercept().cwiseAbs() + fixed_),
                   RowVector::Zero(risk_.k()), curvature);
  }

 private:
  bool subtracts_targets() const { return risk_.loss.traits.target == Target::real; }

  RowVector cost_of(const RowVector& error, const RowVector& slope_size,
                    const RowVector& curvature) const {
    const LossTraits& loss = risk_.loss.traits;
    if (!loss.smooth) return std::min(loss.slope_bound, 1.0) * error;
    // Cox's loss is the difference of the events' scores and their risk sets', and both are
    // rounded.
    const double unbalanced = loss.couples_rows() ? 2 : 0;
    const auto steepest = slope_size.array() + unbalanced + curvature.array() * error.array() / 2;
    return steepest.min(loss.slope_bound) * error.array();
  }

  const Risk& risk_;
  RowVector fixed_;
};

}  // namespace fenchel::detail
