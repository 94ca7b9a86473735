// Standard errors and proven error bounds, for coefficients that came from anywhere.
#pragma once

#include "fenchel/certify.hpp"
#include "fenchel/summary/held_rows.hpp"
#include "fenchel/summary/summarizer.hpp"

namespace fenchel {

// The first five arguments are those of `certify`.
inline Summary summarize(const Design& X, const Values& y, const Values& coef,
                         const Values& intercept, Options options = {},
                         const SummaryOptions& asked = {}) {
  require(!X.communicator(), "a summary needs X in one process");
  require(asked.cov == "model" || asked.cov == "robust" || asked.cov == "cluster", "unknown cov '",
          asked.cov, "': the valid names are 'model', 'robust', 'cluster'");
  require(asked.clusters.given() || asked.cov != "cluster",
          "cov 'cluster' needs clusters: one label for each row");
  require(!asked.clusters.given() || asked.cov == "cluster", "clusters is set, but cov is '",
          asked.cov, "' and not 'cluster'");
  options.fit_intercept = intercept.given();
  for (const Index j : asked.only) {
    require(j >= 0 && j < X.cols() + Index(options.fit_intercept), "only has the position ", j,
            ", but X has ", X.cols(), " columns");
  }
  Indices features = asked.only.empty() ? all_indices(X.cols()) : asked.only;
  if (asked.only.empty() && options.fit_intercept)
    features.insert(features.begin(), std::int32_t(X.cols()));

  detail::HeldColumns held(X, options, coef);
  const detail::ValidatedProblem problem(held.X(), y, held.options);
  const auto penalty = problem.penalties.make(problem.penalties.given);
  const Model model = problem.read_model("coef", held.reduced("coef", coef), intercept);
  require(held.is_respected_by(coef), "coef is not 0 where penalty_factor is infinite");
  const detail::HeldRows rows(held, X.cols(), features);
  detail::Summarizer summarizer(problem, *penalty, model, asked, rows.features);
  Summary summary =
      summarizer.run(detail::certificate_of(problem, *penalty, model, CertifyMethod::tight));
  rows.restore(summary);
  return summary;
}

}  // namespace fenchel
