// Cox's loss for given scores, on which cross-validation and survival curves stand.
#pragma once

#include "fenchel/linear.hpp"

namespace fenchel::bindings {

class Survival {
 public:
  // Of the options it reads `ties`, `strata` and `sample_weight`.
  Survival(const Values& y, const Options& options)
      : no_columns_(nullptr, y.rows(), 0),
        samples_(loss_, no_columns_, y, options.sample_weight, {}, {options.ties, options.strata}) {
  }

  // Twice the log partial likelihood of the saturated model, less that of these scores.
  double deviance(const double* scores) const {
    return 2 * samples_.total_weight() * hazards(scores).excess();
  }

  // A row for each time with events in each stratum: the stratum, the time, and the logarithm of
  // the step in the cumulative hazard of a score of 0.
  Matrix baseline(const double* scores) const {
    const detail::RiskSets& sets = samples_.likelihood()->sets;
    const detail::Hazards at = hazards(scores);
    Matrix steps(std::ssize(sets.times), 3);
    for (Index t = 0; const auto& time : sets.times)
      steps.row(t++) << sets.strata[time.stratum].label, time.value, at.log_baseline(time);
    return steps;
  }

 private:
  detail::Hazards hazards(const double* scores) const { return {*samples_.likelihood(), scores}; }

  Cox loss_;
  Dense<double> no_columns_;
  detail::Samples samples_;
};

}  // namespace fenchel::bindings
