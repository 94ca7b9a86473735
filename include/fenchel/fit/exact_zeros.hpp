// Solvers that round a kink off, or keep inside it, leave coefficients of the size of the gap where
// the optimum has zeros.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fenchel/certificate/certifier.hpp"
#include "fenchel/fit/model_error.hpp"

namespace fenchel {

class ExactZeros {
 public:
  ExactZeros(const Certifier& proofs, const Model& model, const Certificate& proof)
      : proofs_(proofs), risk_(proofs.problem.risk), model_(model), proof_(proof) {}

  // The model with as many of them set to zero as leaves it within `tol`; empty if there are none.
  std::optional<Model> find(double tol) const {
    Index refused = 0;
    // The objective rises from the optimum at a slope of between about 1 and 1 / n.
    for (const double flatness : {1e5, 1e3, 1e1}) {
      Trial trial{model_};
      for (Index c = 0; c < risk_.k(); ++c) clear_output(c, flatness, trial);
      if (trial.count == 0) break;
      if (trial.count == std::exchange(refused, trial.count)) continue;
      // Coefficients that a strong ridge has made small are no accident, and any gain keeps them.
      const double slack = trial.ridge_value > 1e-3 * proof_.gap ? proof_.allowance
                           : trial.is_slight                     ? 0.3 * tol * proof_.excess
                                                                 : 3 * proof_.gap;
      Evaluation at;
      risk_.predict(trial.model, at.scores);
      risk_.evaluate_scores(at);
      if (proofs_.problem.excess(trial.model, at) <= proof_.excess + slack)
        return std::move(trial.model);
    }
    return std::nullopt;
  }

 private:
  struct Trial {
    Model model;
    Index count = 0;
    double ridge_value = 0;  // of what was cleared
    bool is_slight = true;   // whether all of it was beyond the digits that are promised
  };

  void clear_output(Index c, double flatness, Trial& trial) const {
    const Index part = proof_.parts.size() > 1 ? c : 0;
    const Bound& bound = proof_.parts[part];
    const Penalty& penalty = proofs_.problem.penalty;
    // Without a kink in the penalty, only a model of all zeros is more than a coincidence.
    const bool is_all_or_none = !penalty.has_sparse_minimisers();
    if (is_all_or_none &&
        (risk_.loss.traits.smooth || bound.excess < 0.9 * proofs_.null_excess(part)))
      return;
    const Moments& moments = risk_.moments();
    const double largest = StandardisedSize(risk_, model_, {c, c + 1}).largest;
    if (is_all_or_none && largest * bound.dual_size > flatness * bound.gap) return;
    for (Index j = 0; j < risk_.p(); ++j) {
      double& w = trial.model.coef()(j, c);
      if (w == 0) continue;
      const Term term = penalty.terms[j];
      const double effect = std::abs(w) * std::sqrt(moments.spread(j, risk_.has_intercept));
      const bool is_resolved = term.l2 * w * w > 10 * bound.computed;
      if (term.clip(0) != 0 || effect * bound.dual_size > flatness * bound.gap || is_resolved)
        continue;
      if (risk_.has_intercept) trial.model.intercept()[c] += moments.mean[j] * w;
      trial.ridge_value += term.l2 * w * w;
      trial.is_slight &= effect < 1e-4 * largest;
      ++trial.count;
      w = 0;
    }
  }

  const Certifier& proofs_;
  const Risk& risk_;
  const Model& model_;
  const Certificate& proof_;
};

}  // namespace fenchel
