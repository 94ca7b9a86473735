// The history of a fit, and what its caller sees of it on the way.
#pragma once

#include <chrono>
#include <vector>

#include "fenchel/certificate/certificate.hpp"
#include "fenchel/options.hpp"

namespace fenchel::detail {

struct Log {
  const Options& options;
  Clock::time_point started = Clock::now();
  double epochs = 0;
  std::vector<Progress> history = {};
  std::vector<StageReport> stages = {};

  Progress progress(const Bound& proof) const {
    return {std::chrono::duration<double>(Clock::now() - started).count(), epochs, proof.objective,
            proof.gap, proof.relative_gap};
  }

  // Returns whether the callback asks to stop.
  bool report(const Model& model, const Bound& proof) {
    if (options.checkpoint) options.checkpoint(model, epochs);
    history.push_back(progress(proof));
    if (options.observer) options.observer(history.back());
    return options.callback && options.callback(history.back());
  }
};

// Where some solvers have left a problem.
struct Outcome {
  Model model;
  Certificate proof;
  Status status = Status::stalled;

  bool has_given_up() const { return status == Status::stalled || status == Status::rounding; }
};

}  // namespace fenchel::detail
