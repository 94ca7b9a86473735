// The constraint that each column of W lies in an l1 or an l2 ball.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/penalties/norm_penalty.hpp"

namespace fenchel {

class Ball final : public Penalty {
 public:
  // `terms` holds the bounds alone.
  Ball(Terms terms, double radius, bool is_l1)
      : Penalty(std::move(terms)), radius_(radius), is_l1_(is_l1) {}

  bool is_separable() const override { return false; }
  double value(ConstView /*w*/) const override { return 0; }

  void make_feasible(View w) const override {
    Penalty::make_feasible(w);
    pull_inside(w, radius_ * (1 + 4 * epsilon));
  }

  void argmin(View linear, const PerItem& curvature) const override {
    const Index p = linear.rows();
    const Term term = terms[0];
    for (double& entry : flat(linear)) entry = radius_ > 0 ? term.unblocked(entry) : 0;
    for (Index c = 0; c < linear.cols(); ++c) {
      auto a = linear.col(c);
      if (is_l1_) {
        const double threshold = l1_threshold(
            p, [&](Index j) { return std::abs(a[j]); }, [&](Index j) { return 1 / curvature[j]; },
            radius_);
        for (Index j = 0; j < p; ++j) a[j] = soft_threshold(a[j], threshold) / curvature[j];
      } else {
        const double ridge = secular_root(
            p, [&](Index j) { return a[j]; }, [](Index) { return 1.0; },
            [&](Index j) { return curvature[j]; }, radius_);
        for (Index j = 0; j < p; ++j) a[j] /= curvature[j] + ridge;
      }
    }
    pull_inside(linear, radius_ * (1 - 4 * epsilon));
  }

  bool has_blocks() const override { return false; }
  bool has_sparse_minimisers() const override { return is_l1_; }
  std::unique_ptr<Penalty> subset(const Indices& /*features*/, double /*factor*/) const override {
    return std::make_unique<Ball>(terms, radius_, is_l1_);
  }

  std::optional<Structure> structure(Index features, Index outputs) const override {
    if (radius_ == 0) return std::nullopt;  // it has no interior
    const auto kind = is_l1_ ? Structure::Kind::l1_ball : Structure::Kind::l2_ball;
    return Structure::of_columns(kind, features, outputs, radius_);
  }

  FreeDirections free_directions(Index /*features*/) const override { return {}; }

  double fenchel_young(ConstView w, ConstView v, double scale) const override {
    const Term term = terms[0];
    double total = 0;
    for (Index c = 0; c < w.cols(); ++c) {
      const Vector pull = v.col(c).unaryExpr([&](double entry) { return term.unblocked(entry); });
      total += radius_ * (is_l1_ ? pull.lpNorm<Eigen::Infinity>() : pull.norm()) -
               v.col(c).dot(w.col(c));
    }
    return scale * total;
  }

 private:
  // Columns longer than `limit` end just inside, so that any order of summation finds them
  // feasible.
  void pull_inside(View w, double limit) const {
    for (Index c = 0; c < w.cols(); ++c) {
      const double size = is_l1_ ? w.col(c).lpNorm<1>() : w.col(c).norm();
      if (size > limit) w.col(c) *= radius_ / size * (1 - 8 * epsilon);
    }
  }

  double radius_;
  bool is_l1_;
};

}  // namespace fenchel
