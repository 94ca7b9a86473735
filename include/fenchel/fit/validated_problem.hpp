// The checked data and options of one call, on which `solve`, `path` and `certify` all stand.
#pragma once

#include <algorithm>
#include <memory>

#include "fenchel/fit/fitter.hpp"
#include "fenchel/fit/input_checks.hpp"
#include "fenchel/fit/penalty_family.hpp"
#include "fenchel/fit/underflow.hpp"

namespace fenchel::detail {

class ValidatedProblem {
 public:
  ValidatedProblem(const Design& X, const Values& y, const Options& options)
      : options(checked(X, options)),
        context(options.n_threads, options.interrupted),
        named_loss(make_loss(options)),
        samples(options.custom_loss ? *options.custom_loss : *named_loss, X, y,
                options.sample_weight, options.offset, {options.ties, options.strata}),
        // Cox's loss ignores an intercept, but one lets the solvers work on centred columns.
        risk(validated({context, X, samples, options.fit_intercept || samples.likelihood()})),
        penalties(options, risk),
        winsorised_(Winsorised::of(risk)),
        baseline_(fit_baseline()) {}

  // The best model without features, or the nearest to that within the bounds.
  const Baseline& baseline() const { return baseline_; }
  // The risk, with any wild outliers pulled in.
  const Risk& robust_risk() const { return winsorised_ ? winsorised_->risk() : risk; }

  // A model from a caller's arrays. Without an intercept, it gets the best one.
  Model read_model(const char* name, const Values& coef, const Values& intercept) const {
    require(coef.rows() == risk.p() && coef.columns == risk.k(), name, " is for ", coef.rows(),
            " features and ", coef.columns, " outputs, but the problem has ", risk.p(),
            " features and ", risk.k(), " outputs");
    require_finite(name, coef.values);
    Model model = risk.zero_model();
    model.coef() = coef.block({0, risk.p()});
    if (!risk.has_intercept) return model;
    if (!intercept.given()) {
      with_best_intercept(risk, model);
      return model;
    }
    const Index count = std::ssize(intercept.values);
    require(count == 1 || count == risk.k(), "the intercept has ", count,
            " entries, but the problem has ", risk.k(), " outputs");
    require_finite("the intercept", intercept.values);
    for (Index c = 0; c < risk.k(); ++c)
      model.intercept()[c] = intercept.values[count == 1 ? 0 : c];
    return model;
  }

  // Where a fit starts: at `init` if there is one.
  Model start(const Penalty& penalty) const {
    if (!options.init_coef.given()) return baseline_.model;
    Model model = read_model("init", options.init_coef, options.init_intercept);
    penalty.make_feasible(model.coef());
    const LossTraits& loss = risk.loss.traits;
    if (!loss.smooth || loss.curvature_bound < infinity || options.max_epochs == 0) return model;
    // From high on an exponential the way down is long, and the null model is a better start.
    return risk.value_at(model).excess <= 10 * baseline_.excess.sum() ? model : baseline_.model;
  }

  // It must not outlive this.
  Fitter fitter(bool is_path) const { return {risk, options, baseline_, is_path, started}; }

  const Clock::time_point started = Clock::now();
  const Options& options;
  const Context context;
  const std::unique_ptr<Loss> named_loss;
  const Samples samples;
  const Risk risk;
  const PenaltyFamily penalties;

 private:
  // For a target at an end of the loss's domain.
  void refuse_constant(double end, const char* name) const {
    if (!risk.has_intercept) return;
    const RowVector distances = weighted_means(
        risk, [&](Range, ConstView y, View block) { flat(block) = (flat(y) - end).abs(); });
    require(distances.minCoeff() > 0, "y is ", name,
            " in every row that has weight, so the intercept has no finite optimum");
  }

  Baseline fit_baseline() const {
    const Target target = risk.loss.traits.target;
    if (target == Target::count || target == Target::proportion) refuse_constant(0, "zero");
    if (target == Target::proportion) refuse_constant(1, "1");
    const auto penalty = penalties.make(penalties.given);
    Baseline baseline = Baseline::fit(robust_risk(), *penalty);
    if (winsorised_) baseline.excess = excess_by_output(risk, risk.value_at(baseline.model));
    refuse_underflow(risk, *penalty, options.standardize, baseline.excess);
    return baseline;
  }

  std::unique_ptr<Winsorised> winsorised_;
  Baseline baseline_;
};

}  // namespace fenchel::detail
