// Cox's loss as a function of all the scores z: over the terms of the risk sets, the weighted sum
// of log(sum of weight share exp(z)), less the weighted sum of the events' scores. Slopes and
// products with the Hessian are per unit of a row's weight, as those of every loss are.
#pragma once

#include <algorithm>
#include <cmath>

#include "fenchel/losses/risk_sets.hpp"

namespace fenchel::detail {

class PartialLikelihood {
 public:
  // The `shares` of the weight sum to 1, and the caller's weights to `total`.
  PartialLikelihood(const Values& y, const PerItem& shares, double total,
                    const SurvivalOptions& options)
      : sets(y, shares, options),
        events(y.block({0, y.rows()}).col(y.columns - 1)),
        weights(shares.all(y.rows())),
        least_sums(sets.shares.size()) {
    for (const RiskSets::Time& time : sets.times)
      least_sums.segment(time.terms.begin, time.terms.size()) = time.weight;
    least_sums *= sets.shares;
    floor = sum_of(sets.term_weights * (total * least_sums).log());
  }

  static double sum_of(const Eigen::ArrayXd& terms) {
    Compensated sum;
    for (const double term : terms) sum += term;
    return sum.value();
  }

  // For each stratum, the highest of these values over its rows.
  Eigen::ArrayXd highest(const double* by_row) const {
    Eigen::ArrayXd most(std::ssize(sets.strata));
    for (Index s = 0; s < most.size(); ++s) {
      double own = -infinity;
      for (Index e = sets.strata[s].members.begin; e < sets.strata[s].members.end; ++e)
        own = std::max(own, by_row[sets.members[e]]);
      most[s] = own;
    }
    return most;
  }

  const RiskSets sets;
  const Eigen::ArrayXd events;
  const Eigen::ArrayXd weights;
  Eigen::ArrayXd least_sums;  // of each term, if its events had the score 0 and no others counted
  double floor;
};

// The partial likelihood at some scores. Those of rows without an event may be minus infinity.
class Hazards {
 public:
  Hazards(const PartialLikelihood& likelihood, const double* scores)
      : likelihood_(likelihood), sets_(likelihood.sets), shifts_(likelihood.highest(scores)) {
    risks_.setConstant(likelihood.events.size(), -infinity);
    Compensated of_events;
    for (Index s = 0; s < shifts_.size(); ++s) {
      for (Index e = sets_.strata[s].members.begin; e < sets_.strata[s].members.end; ++e)
        risks_[sets_.members[e]] = scores[sets_.members[e]] - shifts_[s];
    }
    for (const Index row : sets_.events) of_events += likelihood.weights[row] * risks_[row];
    risks_ = risks_.max(least_exponent).exp();
    risks_ = (risks_ < least_risk).select(0, risks_);
    sums_ = sets_.by_term(likelihood.weights * risks_);
    const bool is_in_range = (sums_ > least_sum).all();
    sums_ = sums_.max(least_sum);
    const double of_sets =
        PartialLikelihood::sum_of(sets_.term_weights * (sums_ / likelihood.least_sums).log());
    excess_ = is_in_range ? std::max(of_sets - of_events.value(), 0.0) : infinity;
    steps_ = sets_.term_weights / sums_;
  }

  // The loss less its floor.
  double excess() const { return excess_; }
  // The events that each row is expected to have had, less those that it had.
  Eigen::ArrayXd slopes() const { return expected() - likelihood_.events; }

  Eigen::ArrayXd hessian_times(const Eigen::ArrayXd& change) const {
    return expected() * change - risks_ * sets_.by_row(steps_ * means_of(change));
  }

  // Of a column of X: each row's part in the derivative of the log likelihood (Therneau and
  // Grambsch 2000, section 4.5).
  Eigen::ArrayXd score_residuals(const Eigen::ArrayXd& column) const {
    Eigen::ArrayXd residuals = -hessian_times(column);
    const Eigen::ArrayXd means = means_of(column);
    for (const RiskSets::Time& time : sets_.times) {
      const double mean = means.segment(time.terms.begin, time.terms.size()).mean();
      for (Index e = time.events.begin; e < time.events.end; ++e)
        residuals[sets_.events[e]] += column[sets_.events[e]] - mean;
    }
    return residuals;
  }

  // The logarithm of the step in the cumulative hazard of a score of 0.
  double log_baseline(const RiskSets::Time& time) const {
    return std::log(steps_.segment(time.terms.begin, time.terms.size()).sum()) -
           shifts_[time.stratum];
  }

 private:
  // Beside its stratum's highest, a risk under the second counts as none. A risk set under the
  // third might then be wrong, and makes the loss infinite.
  static constexpr double least_exponent = -700;
  static constexpr double least_risk = 1e-290;
  static constexpr double least_sum = 1e-270;

  const Eigen::ArrayXd& expected() const {
    if (expected_.size() == 0) expected_ = risks_ * sets_.by_row(steps_);
    return expected_;
  }
  // Over each term's rows, by their risks.
  Eigen::ArrayXd means_of(const Eigen::ArrayXd& values) const {
    return sets_.by_term(likelihood_.weights * risks_ * values) / sums_;
  }

  const PartialLikelihood& likelihood_;
  const RiskSets& sets_;
  Eigen::ArrayXd shifts_;
  Eigen::ArrayXd risks_;  // exp(score - shift)
  Eigen::ArrayXd sums_;   // of each term
  Eigen::ArrayXd steps_;  // of the cumulative hazard
  double excess_;
  mutable Eigen::ArrayXd expected_;
};

}  // namespace fenchel::detail
