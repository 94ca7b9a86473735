// Solvers that round a breakpoint off, or keep inside it, leave coefficients of the size of the gap
// where the optimum has zeros.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "fenchel/certificate/certifier.hpp"
#include "fenchel/fit/model_error.hpp"

namespace fenchel::detail {

class ExactZeros {
 public:
  ExactZeros(const Certifier& proofs, const Model& model, const Certificate& proof)
      : proofs_(proofs), risk_(proofs.problem.risk), model_(model), proof_(proof) {}

  // The model with as many of them set to zero as leaves it within `tol`; empty if there are none.
  std::optional<Model> find(double tol) const {
    if (auto constant = without_features()) return constant;
    if (!proofs_.problem.penalty.has_sparse_minimisers()) return std::nullopt;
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
      if (proofs_.problem.excess(trial.model) <= proof_.excess + slack)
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

  // A breakpoint in the loss can hold a whole output at a constant, as the hinge does for a rare
  // class.
  std::optional<Model> without_features() const {
    if (risk_.loss.traits.smooth) return std::nullopt;
    std::optional<Model> best;
    double least = proof_.excess;
    for (Index c = 0; c < risk_.k(); ++c) {
      const Index part = proof_.parts.size() > 1 ? c : 0;
      const Bound& bound = proof_.parts[part];
      const bool gains = bound.excess < 0.9 * proofs_.null_excess(part);
      if (gains || model_.coef().col(c).isZero(0)) continue;
      // Under a strong ridge the gap may resolve coefficients that no objective could.
      const StandardisedSize size(risk_, model_, {c, c + 1});
      if (size.largest * bound.dual_size > 0.01 * bound.excess ||
          ridge_error(proofs_.problem, bound.computed, size) < 0.1)
        continue;
      Model trial = best.value_or(model_);
      trial.coef().col(c) = proofs_.baseline.model.coef().col(c);
      if (risk_.has_intercept) {
        const double mean_score =
            model_.intercept()[c] + risk_.moments().mean.dot(model_.coef().col(c));
        trial.intercept()[c] = nearest_breakpoint(c, mean_score);
      }
      const double excess = proofs_.problem.excess(trial);
      if (excess > least + bound.allowance) continue;
      least = excess;
      best = std::move(trial);
    }
    return best;
  }

  // The best constant puts some row at its breakpoint.
  double nearest_breakpoint(Index output, double constant) const {
    double nearest = largest_value;
    const auto offer = [&](double breakpoint) {
      if (std::abs(breakpoint - constant) < std::abs(nearest - constant)) nearest = breakpoint;
    };
    for (Index i = 0; i < risk_.held_rows(); ++i) {
      if (risk_.samples.weights()[i] > 0)
        offer(risk_.samples.target(i, output) - risk_.samples.offset(i, output));
    }
    // All processes go through the same candidates in the same order, so that they break ties
    // alike.
    std::ranges::for_each(risk_.allgather({std::exchange(nearest, largest_value)}), offer);
    return nearest;
  }

  void clear_output(Index c, double flatness, Trial& trial) const {
    const Index part = proof_.parts.size() > 1 ? c : 0;
    const Bound& bound = proof_.parts[part];
    const Penalty& penalty = proofs_.problem.penalty;
    const Moments& moments = risk_.moments();
    const double largest = StandardisedSize(risk_, model_, {c, c + 1}).largest;
    for (Index j = 0; j < risk_.p(); ++j) {
      double& w = trial.model.coef()(j, c);
      if (w == 0) continue;
      const Term term = penalty.terms[j];
      const double effect = std::abs(w) * std::sqrt(moments.spread(j, risk_.has_intercept));
      const bool is_resolved = term.l2 * w * w > 10 * bound.computed;
      if (term.clip(0) != 0 ||
          effect * bound.dual_size > flatness * std::max(bound.gap, 1e-14 * bound.excess) ||
          is_resolved)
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

}  // namespace fenchel::detail
