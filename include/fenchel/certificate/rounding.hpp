// How far rounding in the predictions can have moved the objective and the gap.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/risk/risk.hpp"

namespace fenchel {

// A prediction is off by up to d = 2 epsilon (|x| . |w| + |b| + |offset| + |y|), which costs
// |slope| d + curvature d^2 / 2. Root mean squares bound the mean of that without a pass over X.
class RoundingAllowance {
 public:
  explicit RoundingAllowance(const Risk& risk) : risk_(risk) {
    const Samples& samples = risk.samples;
    const auto root_mean_square = [&](auto fill) {
      return std::sqrt(risk.for_samples([&](Range rows, ConstView y, View block) {
        fill(rows, y, block);
        flat(block) = flat(block).square();
        return samples.weighted_sum(rows, block);
      }));
    };
    const Target target = risk.loss.traits.target;
    const double targets = samples.classes().empty()
                               ? root_mean_square([](Range, ConstView y, View block) { block = y; })
                               : std::sqrt(double(risk.k()));
    fixed_ = target == Target::count ? 1 : targets;
    curvature_ = target == Target::count ? targets : risk.loss.traits.curvature_bound;
    if (samples.has_offset()) {
      fixed_ += root_mean_square([&](Range rows, ConstView, View block) {
        block.setZero();
        samples.finish_scores(rows, block);
      });
    }
  }

  // `slope_size` is the root mean square of the slopes, and `excess` the objective less its floor.
  double at(const Model& model, double slope_size, double excess) const {
    const auto allowance = [&](double products) {
      const double error = 2 * epsilon * (products + model.intercept().norm() + fixed_);
      const double loss = risk_.loss.traits.smooth ? (slope_size + curvature_ * error / 2) * error
                                                   : std::sqrt(double(risk_.k())) * error;
      return loss + 8 * epsilon * excess;
    };
    if (!risk_.knows_moments() && risk_.X.shape().sparse) {
      const double rough = allowance(products_by_lines(model.coef()));
      if (rough < 1e-11 * excess) return rough;
    }
    const Moments& moments = risk_.moments();
    return allowance(by_columns(model.coef(), [&](Index j) { return moments.spread(j, false); }));
  }

 private:
  template <class MeanSquare>
  static double by_columns(ConstView w, MeanSquare mean_square) {
    double total = 0;
    for (Index j = 0; j < w.rows(); ++j) {
      const double square = w.cols() == 1 ? w(j, 0) * w(j, 0) : w.row(j).squaredNorm();
      if (square > 0) total += std::sqrt(mean_square(j)) * std::sqrt(square);
    }
    return total;
  }

  double products_by_lines(ConstView w) const {
    const Vector& squares = risk_.line_squares();
    const double heaviest = risk_.samples.weights().max();
    if (risk_.X.shape().by_rows())
      return std::sqrt(heaviest * squares.sum() * flat(w).square().sum());
    return by_columns(w, [&](Index j) { return heaviest * squares[j]; });
  }

  const Risk& risk_;
  double fixed_;
  double curvature_;
};

}  // namespace fenchel
