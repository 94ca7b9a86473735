// The gap of coefficients that came from anywhere.
#pragma once

#include <cstdint>

#include "fenchel/fit/held_columns.hpp"
#include "fenchel/fit/validated_problem.hpp"

namespace fenchel {

enum class CertifyMethod : std::uint8_t {
  tight,      // the best dual point that Newton steps from the model find
  lipschitz,  // the model's own, under the Lipschitzing trick (Dunner, Forte, Takac and Jaggi 2016)
};

namespace detail {

inline Certificate certificate_of(const ValidatedProblem& problem, const Penalty& penalty,
                                  const Model& model, CertifyMethod method) {
  Model feasible = model;
  penalty.make_feasible(feasible.coef());
  if ((feasible.all() != model.all()).any()) return {};

  Certifier proofs({problem.risk, penalty}, problem.baseline());
  if (method == CertifyMethod::lipschitz) proofs.use_lipschitzing();
  Certificate own = proofs.check(model, {}, Effort::normal);
  if (method == CertifyMethod::lipschitz || own.is_rounding || own.gap == infinity) return own;
  if (problem.risk.loss.traits.smooth &&
      tighten_by_newton(proofs, model, own.excess, 60, problem.options.random_state))
    return proofs.improved(own);

  // Otherwise the dual point comes from the fit that `solve` makes, so it proves as much.
  Options quiet;
  quiet.tol = 5e-8;
  quiet.callback = [&](const Progress& at) {
    return at.gap <= 0.01 * (own.objective - at.objective);
  };
  Log log{quiet};
  Fitter(problem.risk, quiet, problem.baseline(), false, log.started)
      .run(proofs, log, problem.baseline().model, false);
  return proofs.improved(own);
}

}  // namespace detail

// Without `intercept` the problem has none. Infeasible coefficients get an infinite gap.
inline Certificate certify(const Design& X, const Values& y, const Values& coef,
                           const Values& intercept, Options options = {},
                           CertifyMethod method = CertifyMethod::tight) {
  options.fit_intercept = intercept.given();
  detail::HeldColumns held(X, options, coef);
  const detail::ValidatedProblem problem(held.X(), y, held.options);
  const auto penalty = problem.penalties.make(problem.penalties.given);
  const Eigen::ArrayXd lower = penalty->terms.lower.all(problem.risk.p());
  const Eigen::ArrayXd upper = penalty->terms.upper.all(problem.risk.p());
  const bool is_cone = ((lower == 0 || lower.isInf()) && (upper == 0 || upper.isInf())).all();
  const bool is_norm = !problem.penalties.entry.is_constraint && penalty->terms.l2.max() == 0 &&
                       problem.penalties.given.lambd > 0 && is_cone;
  require(method == CertifyMethod::tight || is_norm,
          "method 'lipschitz' needs a penalty that is a norm, such as 'l1', with no ridge");
  const Model model = problem.read_model("coef", held.reduced("coef", coef), intercept);
  if (!held.is_respected_by(coef)) return {};
  return detail::certificate_of(problem, *penalty, model, method);
}

}  // namespace fenchel
