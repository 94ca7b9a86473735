// A regression with its wildest targets pulled in. Under a loss that is straight far from its
// breakpoint, a target that stays on one side of the fit only adds a constant to the objective. So
// the minimiser is the same, and the constant no longer drowns the differences between models in
// rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <vector>

#include "fenchel/risk/sums.hpp"

namespace fenchel::detail {

class Winsorised {
 public:
  // Null unless outliers make up most of the objective.
  static std::unique_ptr<Winsorised> of(const Risk& risk) {
    const LossTraits& loss = risk.loss.traits;
    if (!loss.piecewise || loss.target != Target::real || loss.slope_bound == infinity)
      return nullptr;
    Band band{RowVector(risk.k()), RowVector(risk.k())};
    for (Index c = 0; c < risk.k(); ++c) measure(risk, c, band);
    return within(risk, band);
  }

  // The same with far more room, or null if there is then no need for it.
  std::unique_ptr<Winsorised> widened() const {
    return within(original_, {band_.centre, 100 * band_.radius});
  }

  const Risk& risk() const { return *risk_; }

  // Whether every target that was moved is still well beyond the model's score.
  bool suits(const Model& model) const {
    const double rounded = bent_reach(original_.loss.traits);
    Matrix scores;
    risk_->predict(model, scores);
    return original_.for_samples([&](Range rows, ConstView y, View wanted) {
      less_offsets(original_, rows, y, wanted);
      double reached = 0;
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index c = 0; c < y.cols() && original_.samples.weights()[i] > 0; ++c) {
          const double moved = wanted(i - rows.begin, c) - targets_(i, c);
          const double ahead = std::copysign(1.0, moved) * (targets_(i, c) - scores(i, c));
          reached += double(moved != 0 && !(ahead > rounded + 0.01 * band_.radius[c]));
        }
      }
      return reached;
    }) == 0;
  }

 private:
  struct Band {
    RowVector centre;
    RowVector radius;
  };

  Winsorised(const Risk& risk, Band band) : original_(risk), band_(std::move(band)) {
    targets_ = risk.by_sample([&](Range rows, ConstView y, View own) {
      less_offsets(risk, rows, y, own);
      for (Index c = 0; c < y.cols(); ++c) {
        own.col(c) = own.col(c)
                         .cwiseMax(band_.centre[c] - band_.radius[c])
                         .cwiseMin(band_.centre[c] + band_.radius[c]);
      }
    });
    samples_.emplace(risk.samples, Values(targets_, risk.k()), Values());
    risk_.emplace(risk.with(risk.context, *samples_));
  }

  // The error beyond which the loss is straight.
  static double bent_reach(const LossTraits& loss) {
    return loss.tube + loss.slope_bound / loss.curvature_bound;
  }

  static void less_offsets(const Risk& risk, Range rows, ConstView y, View out) {
    out.setZero();
    risk.samples.finish_scores(rows, out);
    flat(out) = flat(y) - flat(out);
  }

  // From a sample of the rows: the centre is the loss's own quantile, and the radius is about
  // twenty deviations of normal data. A low quantile of the distances still holds if most are
  // outliers.
  static void measure(const Risk& risk, Index output, Band& band) {
    std::vector<double> values;
    for (Index i = 0; i < risk.held_rows(); i += 1 + risk.n() / 500) {
      if (risk.samples.weights()[i] > 0)
        values.push_back(risk.samples.target(i, output) - risk.samples.offset(i, output));
    }
    values = risk.allgather(values);
    const auto quantile = [&](double level) {
      if (values.empty()) return infinity;
      const auto place = values.begin() + Index(level * double(values.size() - 1));
      std::ranges::nth_element(values, place);
      return *place;
    };
    Matrix ends(2, 1);
    ends << -infinity, infinity;
    risk.loss.clip(read(Matrix(Matrix::Zero(2, 1))), view(ends));
    const double centre = quantile(std::clamp(ends(0) / (ends(0) - ends(1)), 0.1, 0.9));
    for (double& value : values) value = std::abs(value - centre);
    std::erase(values, 0);
    band.centre[output] = std::isfinite(centre) ? centre : 0;
    band.radius[output] = 60 * quantile(0.25) + 2 * bent_reach(risk.loss.traits);
  }

  static std::unique_ptr<Winsorised> within(const Risk& risk, const Band& band) {
    constexpr double least_ratio = 3;  // of the distances that are cut off to those that are kept
    const RowVector surplus = output_means(risk, [&](Range rows, ConstView y, View block) {
      less_offsets(risk, rows, y, block);
      for (Index c = 0; c < y.cols(); ++c) {
        const auto distance = (block.col(c).array() - band.centre[c]).abs();
        block.col(c) = distance - (1 + least_ratio) * distance.min(band.radius[c]);
      }
    });
    return std::unique_ptr<Winsorised>(surplus.maxCoeff() > 0 ? new Winsorised(risk, band)
                                                              : nullptr);
  }

  const Risk& original_;
  Band band_;
  Matrix targets_;  // less their offsets
  std::optional<Samples> samples_;
  std::optional<Risk> risk_;
};

}  // namespace fenchel::detail
