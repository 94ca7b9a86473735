// QNing (Lin, Mairal and Harchaoui 2019): L-BFGS on the Moreau envelope, whose gradient at a centre
// x is kappa (x - z), where z is what one epoch of the inner method makes of x.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/solvers/accelerators/inner_method.hpp"
#include "fenchel/solvers/common/lbfgs_memory.hpp"

namespace fenchel::detail {

class QNing : public Solver {
 public:
  QNing(const Problem& problem, std::unique_ptr<InnerMethod> inner, Index memory)
      : problem_(problem),
        inner_(std::move(inner)),
        memory_(problem.risk, memory),
        reached_(inner_->model()),
        centre_(reached_) {
    // A feature whose own ridge is enough has no proximal term, and so no say in the envelope.
    const Metric& kappa = inner_->weights();
    inverse_kappa_ = {kappa.coef.inverse(), inverse_or_zero(kappa.intercept)};
  }

  // Tries one centre: a blend of the L-BFGS step with the plain proximal step, which is always
  // taken.
  bool advance() override {
    Model centre = reached_;
    const bool is_plain = blend_ == 0 || memory_.pairs().empty();
    if (!is_plain) {
      Model step = gradient_;
      memory_.apply(step, [&](Model& g) {
        inverse_kappa_.scale(g);
        g.all() *= scale_;
      });
      centre.all() += blend_ * (centre_.all() - step.all() - reached_.all());
    }
    inner_->set_centre(centre);
    inner_->advance();
    const Model pull = centre - inner_->model();
    Model gradient = pull;
    inner_->weights().scale(gradient);
    const double distance = gradient.dot(pull) / 2;
    const double envelope = excess_of_inner() + distance;
    is_current_ = is_plain || envelope <= envelope_ - 0.5 * distance_ + 1e-14 * envelope_;
    if (!is_current_) {
      blend_ = blend_ > 0.3 ? blend_ / 2 : 0;
      if (blend_ == 0) memory_.clear();
      return true;
    }
    if (!gradient_.empty()) learn(centre - centre_, gradient - gradient_);
    centre_ = std::move(centre);
    gradient_ = std::move(gradient);
    reached_ = inner_->model();
    envelope_ = envelope;
    distance_ = distance;
    blend_ = 1;
    return true;
  }

  const Model& model() const override { return reached_; }
  Evidence evidence() const override {
    const Evidence inner = inner_->evidence();
    return {is_current_ ? inner.evaluation : nullptr, inner.dual};
  }

 private:
  // The envelope's curvature is at most kappa, and the last step shows how much less.
  void learn(Model step, Model change) {
    const double ratio = step.dot(change) / inverse_kappa_.dot(change, change);
    if (ratio > 0) scale_ = std::max(ratio, 1.0);
    memory_.add(std::move(step), std::move(change));
  }

  double excess_of_inner() const {
    const Evaluation* known = inner_->evidence().evaluation;
    return known ? problem_.excess(inner_->model(), *known) : problem_.excess(inner_->model());
  }

  Problem problem_;
  std::unique_ptr<InnerMethod> inner_;
  Metric inverse_kappa_;
  LbfgsMemory memory_;
  Model reached_;
  Model centre_;
  Model gradient_;
  double envelope_ = infinity;
  double distance_ = 0;  // the proximal term at the last centre that was taken
  double scale_ = 1;
  double blend_ = 1;
  bool is_current_ = true;  // the inner method's model is the one that was taken
};

}  // namespace fenchel::detail
