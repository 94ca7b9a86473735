// The choice of solver.
#pragma once

#include <string_view>
#include <vector>

#include "fenchel/solvers/table.hpp"

namespace fenchel {

// The solver that converges in the fewest steps, whatever they cost. It takes any problem.
inline std::string_view second_order_solver(const Problem& problem) {
  if (!problem.risk.loss.traits.smooth) return "multipliers";
  if (problem.penalty.is_smooth()) return "quasi-newton";
  return problem.penalty.has_blocks() ? "cd" : "prox-newton";
}

// Sharing each read of X among the outputs is worth more where X is far larger than the cache.
inline bool is_small_enough_to_split(const Risk& risk) {
  return risk.X.shape().bytes() < 1e8 && !risk.X.remote();
}

// Whether to solve separate outputs one at a time from the start. Sharing one Hessian, or the
// kernel of a wide X, is worth more where that is exact for all.
inline bool splits_outputs(const Problem& problem) {
  const LossTraits& loss = problem.risk.loss.traits;
  const bool shares_hessian =
      loss.quadratic && (problem.penalty.is_smooth() || problem.risk.n() > 2 * problem.risk.p());
  const bool shares_kernel =
      loss.smooth && problem.penalty.is_smooth() && !problem.risk.X.shape().sparse &&
      problem.risk.p() > 4 * problem.risk.n() &&
      Kernel::passes(problem.risk, problem.risk.X.shape().spare_bytes()) < 25;
  return !shares_hessian && !shares_kernel && is_small_enough_to_split(problem.risk);
}

// Rows that are not contiguous cost little more to read while all of X is in the cache.
inline bool has_fast_rows(const Design& X) {
  return X.has(Order::rows) && (X.shape().by_rows() || X.shape().bytes() < 1e7);
}

// The most epochs per digit at which dual coordinate descent beats Newton's method on a kink.
inline double bearable_for_dual_cd(const Risk& risk, bool has_cheap_hessian) {
  if (!risk.X.shape().sparse) return risk.n() < risk.p() ? 30 : risk.n() < 10 * risk.p() ? 10 : 0.3;
  return risk.n() < risk.p() ? 1000 : has_cheap_hessian ? 0.3 : 100;
}

// Never one that would convert X. `null_excess` is the objective without features, less its floor.
inline std::string_view choose_solver(const Problem& problem, double null_excess) {
  const Risk& risk = problem.risk;
  const Shape& shape = risk.X.shape();
  const LossTraits& loss = risk.loss.traits;
  const Penalty& penalty = problem.penalty;
  const bool is_csr = shape.sparse && risk.X.has(Order::rows);
  const bool has_cheap_hessian = Curvature(risk, penalty.terms.l2, 0).passes() < 20;

  if (!loss.smooth) {
    const bool is_easy = penalty.is_separable() && has_fast_rows(risk.X) &&
                         epochs_per_digit(problem) < bearable_for_dual_cd(risk, has_cheap_hessian);
    return is_easy ? "dual-cd" : "multipliers";
  }
  // Huber's loss is all but a kink when delta is small beside the residuals.
  if (null_excess > 20 * loss.slope_bound * loss.slope_bound) return "multipliers";
  // On wide X its messages are far smaller than the model, and the columns that it gathers are few.
  if (shape.access == Access::columns && risk.p() >= 5 * risk.n() && !cocoa_objection(problem))
    return "cocoa";
  if (!is_csr || has_cheap_hessian || loss.curvature_bound == infinity)
    return second_order_solver(problem);

  // Large sparse rows: MISO needs a ridge that is strong enough, or many samples to a feature.
  const bool is_tall = risk.n() > 5 * risk.p();
  const bool columns_fit = 12 * double(shape.entries) < shape.spare_bytes();
  const double bearable = std::clamp(10 * double(risk.p()) / double(risk.n()), 0.5, 30.0);
  if (epochs_per_digit(problem) <= (penalty.is_smooth() ? bearable : 0.3)) return "miso";
  if (is_tall && !columns_fit && penalty.has_blocks() && penalty.has_sparse_minimisers())
    return "miso";
  return second_order_solver(problem);
}

// A solver's part in a fit. If it stalls or spends its budget, the next one goes on.
struct Stage {
  std::string_view solver;
  double budget = infinity;     // of work
  double bytes = 0;             // of memory, if that may be more than the spare
  bool is_last_resort = false;  // it is left out if it cannot gain much
};

using Plan = std::vector<Stage>;

// How hard a problem is shows only on the way. So a solver that is fast on easy ones goes first,
// and gets a part of what the next one would cost.
inline Plan plan_fit(const Problem& problem, double null_excess) {
  const Risk& risk = problem.risk;
  const Shape& shape = risk.X.shape();
  const std::string_view chosen = choose_solver(problem, null_excess);
  const bool is_all_smooth = risk.loss.traits.smooth && problem.penalty.is_smooth();
  const double newton_step = is_all_smooth ? ExactNewton::step_cost(problem) : infinity;
  const bool has_newton = newton_step < infinity;
  // The members of a team count different work, and could not agree on a budget.
  if (risk.X.remote()) return has_newton ? Plan{{chosen}, {"newton"}} : Plan{{chosen}};
  const double pass = cost::pass(shape, risk.k());
  const std::string_view main = chosen == "multipliers" ? chosen : second_order_solver(problem);
  const bool has_interior = InteriorPoint::takes(problem) && InteriorPoint::is_lean(risk);
  const double interior = has_interior ? InteriorPoint::cost_of(problem) : 0;
  const bool tries_fista = chosen == "prox-newton" && !problem.penalty.has_sparse_minimisers() &&
                           HessianSampler(risk, 0).passes() > 10;
  Plan plan;
  if (chosen != main) {
    plan.push_back({chosen, std::max(100 * pass, 0.1 * interior)});
  } else if (tries_fista) {
    plan.push_back({"fista", std::max(200 * pass, 0.2 * interior)});
  }
  // Kinks are easy where many samples lie near them, and otherwise mostly hard.
  const double share = risk.loss.traits.smooth ? 0.6 : risk.n() > 20 * risk.p() ? 1.5 : 0.25;
  // A fit by Newton's method takes about this many steps.
  const double newton = (risk.loss.traits.quadratic ? 2 : 10) * newton_step;
  // What is too hard for FISTA is too hard for the proximal Newton solver, which runs FISTA inside.
  if (!tries_fista || !has_interior) {
    const double before_newton = main == "multipliers" ? infinity : newton + 50 * pass;
    plan.push_back({main, std::min(has_interior ? share * interior : infinity, before_newton)});
  }
  if (has_newton) {
    const double side = double(std::min(risk.n(), risk.p()));
    plan.push_back({"newton", has_interior ? 100 * newton_step + 3e8 : infinity,
                    std::min(24 * side * side * double(risk.k()), shape.factor_bytes())});
  }
  if (!has_interior) return plan;
  plan.push_back({"interior-point", 50 * interior, InteriorPoint::bytes_of(risk), true});
  plan.push_back(
      {main, 20 * interior + 3e8, 0, true});  // it has more digits, if those were lacking
  return plan;
}

}  // namespace fenchel
