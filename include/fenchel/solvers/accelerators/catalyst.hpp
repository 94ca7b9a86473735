// Catalyst (Lin, Mairal and Harchaoui 2018): Nesterov's extrapolation of the centre of a proximal
// term, with one epoch of the inner method for each centre.
//
// It minimises F, the risk plus the penalty, by x' ~ argmin F(x) + kappa |x - c|^2 / 2, and then
// c = x' + beta (x' - x).
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "fenchel/solvers/accelerators/inner_method.hpp"

namespace fenchel::detail {

class Catalyst : public ProximalPoint {
 public:
  Catalyst(const Problem& problem, std::unique_ptr<InnerMethod> inner)
      : ProximalPoint(std::move(inner)), previous_(model()), centre_(previous_) {
    for (Index j = 0; j < problem.risk.p(); ++j) {
      const double ridge = problem.penalty.terms.l2[j];
      convexity_ = std::min(convexity_, ridge / (ridge + inner_->weights().coef[j]));
    }
  }

 private:
  // The true strong convexity is often far above the ridge, and restarts make up for that.
  const Model& next_centre() override {
    const Model& reached = model();
    const Model advance = reached - previous_;
    if (inner_->weights().dot(reached - centre_, advance) < 0) alpha_ = 1;
    const double shifted = alpha_ * alpha_ - convexity_;
    const double next = (std::sqrt(shifted * shifted + 4 * alpha_ * alpha_) - shifted) / 2;
    const double momentum = alpha_ * (1 - alpha_) / (alpha_ * alpha_ + next);
    alpha_ = next;
    centre_.all() = reached.all() + momentum * advance.all();
    previous_ = reached;
    return centre_;
  }

  Model previous_;
  Model centre_;
  double convexity_ = 1;  // mu / (mu + kappa)
  double alpha_ = 1;
};

}  // namespace fenchel::detail
