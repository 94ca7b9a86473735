// A method for the objective plus a proximal term kappa |x - centre|^2 / 2. The plain
// proximal-point loop here, Catalyst and QNing each drive any such method by moving the centre.
#pragma once

#include <memory>
#include <utility>

#include "fenchel/solvers/common/metric.hpp"
#include "fenchel/solvers/solver.hpp"

namespace fenchel::detail {

// `advance` is one epoch towards the minimiser for the current centre.
class InnerMethod : public Solver {
 public:
  virtual const Metric& weights() const = 0;
  virtual void set_centre(const Model& centre) = 0;
  // Lets the method choose its weights again. Accelerators need fixed ones, and never call it.
  virtual void adapt_weights() {}
};

class ProximalPoint : public Solver {
 public:
  explicit ProximalPoint(std::unique_ptr<InnerMethod> inner) : inner_(std::move(inner)) {}

  bool advance() override {
    if (epochs_++ > 0) inner_->set_centre(next_centre());
    return inner_->advance();
  }
  const Model& model() const override { return inner_->model(); }
  Evidence evidence() const override { return inner_->evidence(); }
  std::optional<Forecast> forecast() const override { return inner_->forecast(); }

 protected:
  virtual const Model& next_centre() {
    if (epochs_ == next_adaptation_) {
      inner_->adapt_weights();
      next_adaptation_ *= 2;
    }
    return model();
  }

  std::unique_ptr<InnerMethod> inner_;

 private:
  Index epochs_ = 0;
  Index next_adaptation_ = 3;
};

}  // namespace fenchel::detail
