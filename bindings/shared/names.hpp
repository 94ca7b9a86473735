// The names under which every other language sets options and reads results.
#pragma once

#include <array>
#include <string>

#include "fenchel/linear.hpp"

namespace fenchel::bindings {

// Calls visit(name, field) for each option that is not a function.
template <class Visit>
void for_each_field(Options& options, Visit visit) {
  visit("loss", options.loss);
  visit("quantile", options.quantile);
  visit("delta", options.delta);
  visit("power", options.power);
  visit("theta", options.theta);
  visit("epsilon", options.epsilon);
  visit("ties", options.ties);
  visit("strata", options.strata);
  visit("penalty", options.penalty);
  visit("lambd", options.lambd);
  visit("lambd2", options.lambd2);
  visit("lambd3", options.lambd3);
  visit("penalty_factor", options.penalty_factor);
  visit("groups", options.groups);
  visit("lower", options.lower);
  visit("upper", options.upper);
  visit("standardize", options.standardize);
  visit("fit_intercept", options.fit_intercept);
  visit("sample_weight", options.sample_weight);
  visit("offset", options.offset);
  visit("solver", options.solver);
  visit("solver_options", options.solver_options);
  visit("tol", options.tol);
  visit("max_epochs", options.max_epochs);
  visit("check_every", options.check_every);
  visit("init_coef", options.init_coef);
  visit("init_intercept", options.init_intercept);
  visit("n_threads", options.n_threads);
  visit("random_state", options.random_state);
}

// The fields of a result that are one number.
template <class Visit>
void for_each_number(const Result& result, Visit visit) {
  visit("objective", result.objective);
  visit("gap", result.gap);
  visit("relative_gap", result.relative_gap);
  visit("epochs", result.epochs);
  visit("lambd", result.lambd);
  visit("is_at_floor", result.is_at_floor);
  visit("explained", result.explained);
}

// A row for each check, and a column for each field of Progress.
inline ConstView history_of(const Result& result) {
  static_assert(sizeof(Progress) == 5 * sizeof(double));
  return {&result.history.data()->time, std::ssize(result.history), 5};
}

// The fields that are text, which lives as long as the result.
template <class Visit>
void for_each_text(const Result& result, Visit visit) {
  static constexpr std::array names{"converged", "max_epochs", "rounding", "stalled", "callback"};
  visit("solver", result.solver.c_str());
  visit("status", names.at(std::size_t(result.status)));
  visit("warning", result.warning.c_str());
  visit("notice", result.notice.c_str());
}

inline LossTraits traits_of(const std::string& loss) {
  Options options;
  options.loss = loss;
  return detail::make_loss(options)->traits;
}

inline bool classifies(const std::string& loss) { return traits_of(loss).classifies(); }

// The same for the descriptor of a loss.
template <class Visit>
void for_each_text(const LossEntry& loss, Visit visit) {
  visit("link", loss.link);
  visit("scorer", loss.scorer);
  const LossTraits traits = traits_of(loss.name);
  visit("target", traits.classifies() ? "labels" : traits.couples_rows() ? "survival" : "numbers");
}

// The same for a summary.
template <class Visit>
void for_each_text(const Summary& summary, Visit visit) {
  visit("cov", summary.cov.c_str());
  visit("notes", summary.notes.c_str());
}

template <class Visit>
void for_each_number(const Summary& summary, Visit visit) {
  visit("objective", summary.objective);
  visit("gap", summary.gap);
  visit("relative_gap", summary.relative_gap);
  visit("observations", summary.observations);
  visit("clusters", summary.clusters);
  visit("df_model", summary.df_model);
  visit("df_residual", summary.df_residual);
  visit("df_test", summary.df_test);
  visit("deviance", summary.deviance);
  visit("null_deviance", summary.null_deviance);
  visit("log_likelihood", summary.log_likelihood);
  visit("aic", summary.aic);
  visit("bic", summary.bic);
}

template <class Visit>
void for_each_array(const Summary& summary, Visit visit) {
  visit("coef", summary.coef);
  visit("std_error", summary.std_error);
  visit("error_bound", summary.error_bound);
  visit("proven_zero", summary.proven_zero);
  visit("proven_nonzero", summary.proven_nonzero);
  visit("covariance", summary.covariance);
  visit("aliased", summary.aliased);
  visit("separated", summary.separated);
  visit("dispersion", summary.dispersion);
}

// The loss less its floor at each entry of a regression's y, which is what cross-validation scores.
inline void loss_values(const Options& options, const Values& y, const double* scores,
                        double* values) {
  const auto loss = detail::make_loss(options);
  require(!loss->traits.classifies(), "loss '", options.loss,
          "' classifies, and has no value for a number y");
  require(!loss->traits.couples_rows(), "loss 'cox' has no value for single rows");
  const Index count = std::ssize(y.values);
  Matrix slopes(count, 1);
  loss->evaluate({y.values.data(), count, 1}, {scores, count, 1}, {values, count, 1}, view(slopes));
}

}  // namespace fenchel::bindings
