// The fused lasso: the total variation of each column of W, plus terms that are the same
// throughout.
#pragma once

#include <utility>

#include "fenchel/penalties/norm_penalty.hpp"
#include "fenchel/penalties/total_variation.hpp"

namespace fenchel {

class Fused final : public NormPenalty {
 public:
  Fused(Terms terms, double weight) : NormPenalty(std::move(terms)), weight_(weight) {}

  double norm(ConstView w) const override {
    const Index size = w.size() - w.cols();
    return weight_ * (flat(w).tail(size) - flat(w).head(size)).abs().sum();
  }

  void argmin(View linear, const PerItem& curvature) const override {
    const Term term = terms[0];
    TotalVariation programme(linear.rows(), weight_, term.l1);
    for (Index c = 0; c < linear.cols(); ++c) {
      programme.solve(linear.col(c), [&](Index j) { return curvature[j] + term.l2; });
    }
    make_feasible(linear);  // clipping commutes with total variation
  }

  bool has_blocks() const override { return false; }
  bool has_sparse_minimisers() const override { return false; }

  std::optional<Structure> structure(Index features, Index outputs) const override {
    return Structure::of_columns(Structure::Kind::variation, features, outputs, weight_);
  }

  FreeDirections free_directions(Index /*features*/) const override {
    return {.features = {}, .constant = terms.l1[0] == 0 && terms.l2[0] == 0};
  }

  // The largest ratio, over intervals, of the sum of v to the penalty of the interval's indicator.
  // Each round finds the interval that most exceeds the last ratio (Dinkelbach 1967).
  double gauge(ConstView v, bool ignore_ridge) const override {
    double largest = 0;
    if (terms.l2[0] > 0 && !ignore_ridge) return largest;
    for (Index c = 0; c < v.cols(); ++c) {
      for (const double sign : {1.0, -1.0}) {
        if (terms[0].unblocked(sign) == 0) continue;
        const Vector pull = sign * v.col(c);
        for (double ratio = best_ratio(pull, largest); ratio > largest;
             ratio = best_ratio(pull, largest)) {
          largest = ratio;
        }
      }
    }
    return largest;
  }

 private:
  double best_ratio(const Vector& v, double gauge) const {
    struct Run {
      double sum = 0;
      double cost = 0;
    };
    const auto gain = [&](const Run& run) { return run.sum - gauge * run.cost; };
    const double l1 = terms.l1[0];
    Run best{0, 1};
    Run from_start;
    Run from_inside{-infinity, 0};
    for (Index j = 0; j < v.size(); ++j) {
      if (j > 0 && gain(from_inside) < gain({0, weight_})) from_inside = {0, weight_};
      for (Run* run : {&from_start, &from_inside}) {
        *run = {run->sum + v[j], run->cost + l1};
        const Run closed{run->sum, run->cost + (j + 1 < v.size() ? weight_ : 0)};
        if (closed.cost > 0 && gain(closed) > gain(best)) best = closed;
      }
    }
    return best.sum / best.cost;
  }

  double weight_;
};

}  // namespace fenchel
