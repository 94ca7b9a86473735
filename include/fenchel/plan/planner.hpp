// Which solvers a fit runs, and for how long each. It is a pure function of plain numbers.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "fenchel/hessian/costs.hpp"
#include "fenchel/losses/loss.hpp"
#include "fenchel/plan/thresholds.hpp"

namespace fenchel::detail {

struct PenaltyTraits {
  bool smooth = true;
  bool separable = true;
  bool has_blocks = true;
  bool selects = false;    // its minimisers are sparse
  bool has_ridge = false;  // on every feature
};

// All that a plan depends on. What cannot be had costs infinity.
struct ProblemTraits {
  Shape shape;
  Index outputs = 1;
  LossTraits loss = {};
  PenaltyTraits penalty = {};
  double null_excess = 1;              // the objective without features, less its floor
  double epochs_per_digit = infinity;  // of dual coordinate ascent
  double hessian_passes = infinity;    // for the cheapest matrix that is more than a diagonal
  double sampled_passes = infinity;    // for one from a sample of the rows
  double newton_step = infinity;       // the cost of one step of `newton`
  double interior_cost = infinity;     // of a whole fit by `interior-point`
  double interior_bytes = 0;
  double wanted_features = infinity;  // in use at the start, or about to be
  bool has_loose_levels = false;      // of a factor, under a loss of parabolas and flat parts
  bool has_factors = false;           // as codes, or one-hot and with most of the columns
  bool suits_cocoa = false;
  bool is_ridge_softmax = false;  // the multinomial loss, with a ridge on every feature
};

// A solver's part in a fit. If it stalls or spends its budget, the next one goes on.
struct Stage {
  std::string_view solver;
  double budget = infinity;     // of work
  double bytes = 0;             // of memory, if that may be more than the spare
  bool is_last_resort = false;  // it is left out if it cannot gain much
};

using Plan = std::vector<Stage>;

// The solver that converges in the fewest steps, whatever they cost. It takes any problem.
inline std::string_view second_order_solver(const LossTraits& loss, const PenaltyTraits& penalty) {
  if (!loss.smooth) return "multipliers";
  if (penalty.smooth) return "quasi-newton";
  return penalty.has_blocks ? "cd" : "prox-newton";
}

inline bool is_small_enough_to_split(const Shape& shape) {
  return shape.bytes() < threshold::shared_read_bytes && shape.has_lines();
}

// Whether to solve separate outputs one at a time from the start. Sharing one Hessian, or the
// kernel of a wide X, is worth more where that is exact for all.
inline bool splits_outputs(const Shape& shape, Index outputs, const LossTraits& loss,
                           const PenaltyTraits& penalty) {
  const bool shares_hessian =
      loss.quadratic && (penalty.smooth || shape.rows > threshold::gram_rows * shape.cols);
  const bool shares_kernel =
      loss.smooth && penalty.smooth && !shape.sparse &&
      shape.cols > threshold::kernel_width * shape.rows &&
      cost::kernel(shape, loss.quadratic ? 1 : outputs, shape.spare_bytes()) <
          threshold::shared_kernel_passes * cost::pass(shape, outputs);
  return !shares_hessian && !shares_kernel && is_small_enough_to_split(shape);
}

inline bool has_fast_rows(const Shape& shape) {
  return shape.has(Order::rows) && (shape.by_rows() || shape.bytes() < threshold::cached_bytes);
}

// The most epochs per digit at which `dual-cd` beats Newton's method on a non-smooth loss.
inline double bearable_for_dual_cd(const Shape& shape, bool has_cheap_hessian) {
  using namespace threshold::dual_cd;
  if (shape.rows < shape.cols) return shape.sparse ? wide_sparse : wide_dense;
  if (shape.sparse) return has_cheap_hessian ? threshold::easy_epochs_per_digit : without_hessian;
  return shape.rows < nearly_square_rows * shape.cols ? nearly_square
                                                      : threshold::easy_epochs_per_digit;
}

// It has to be strong, yet not so strong that batch steps end first.
inline bool has_ridge_for_miso(const ProblemTraits& problem) {
  using namespace threshold::miso;
  const Shape& shape = problem.shape;
  const double bearable =
      std::clamp(per_width * double(shape.cols) / double(shape.rows), least, most);
  const double most_epochs = problem.penalty.smooth ? bearable : threshold::easy_epochs_per_digit;
  const double condition = problem.epochs_per_digit * double(shape.rows);
  return problem.epochs_per_digit <= most_epochs && condition > least_condition;
}

// On large sparse rows MISO needs such a ridge; or many samples to a feature, and a working set so
// large that it has room for neither its columns nor their Gram matrix.
inline bool suits_miso(const ProblemTraits& problem) {
  using namespace threshold::miso;
  const Shape& shape = problem.shape;
  return has_ridge_for_miso(problem) ||
         (shape.rows > tall_rows * shape.cols && shape.copy_bytes() >= shape.spare_bytes() &&
          problem.penalty.has_blocks && problem.penalty.selects &&
          problem.wanted_features > least_wanted_features);
}

// The kernel of a wide sparse X is close to its diagonal, once the heaviest columns are out.
inline bool admits_dual_newton(const ProblemTraits& problem) {
  const Shape& shape = problem.shape;
  return problem.penalty.smooth && problem.penalty.has_ridge && problem.loss.has_dual_steps() &&
         shape.has_lines() && shape.has_rare_columns() &&
         problem.hessian_passes >= cost::cheap_hessian_passes;
}

// It needs dense rows, a scatter matrix that is soon paid for, and passes that cost more than its
// searches through the scores.
inline bool suits_softmax_newton(const ProblemTraits& problem) {
  using namespace threshold::softmax;
  const Shape& shape = problem.shape;
  const auto p = double(shape.cols);
  const double pass = cost::pass(shape, problem.outputs);
  return problem.is_ridge_softmax && shape.has_lines() && !shape.sparse &&
         shape.cols >= least_columns && shape.cols * problem.outputs >= least_coefficients &&
         pass > least_pass && matrices * 8 * p * p < shape.factor_bytes() &&
         cost::class_block(shape, cost::shared_block_rows * p) < most_block_passes * pass;
}

// Never one that would convert X.
inline std::string_view first_solver(const ProblemTraits& problem) {
  const Shape& shape = problem.shape;
  const LossTraits& loss = problem.loss;
  const bool has_cheap_hessian = problem.hessian_passes < cost::cheap_hessian_passes;
  const bool shares_products =
      loss.smooth && !loss.couples_outputs && problem.outputs >= threshold::shared_dual_outputs;
  const bool is_weak =
      problem.epochs_per_digit >
      (shares_products ? threshold::shared_weak_ridge_epochs : threshold::weak_ridge_epochs);
  if (admits_dual_newton(problem) &&
      (loss.smooth ? is_weak && shape.rows <= shape.cols : is_weak || !has_fast_rows(shape)))
    return "dual-newton";
  if (!loss.smooth) {
    const bool is_easy = problem.penalty.separable && has_fast_rows(shape) &&
                         problem.epochs_per_digit < bearable_for_dual_cd(shape, has_cheap_hessian);
    return is_easy ? "dual-cd" : "multipliers";
  }
  if (problem.null_excess > threshold::sharp_huber * loss.slope_bound * loss.slope_bound)
    return "multipliers";
  if (shape.access == Access::columns && shape.cols >= threshold::cocoa_width * shape.rows &&
      problem.suits_cocoa)
    return "cocoa";
  if (suits_softmax_newton(problem)) return "softmax-newton";
  // The levels of a factor are orthogonal, so L-BFGS on their diagonal ends in a few passes.
  const bool is_csr = shape.sparse && shape.has(Order::rows) && !problem.has_factors;
  if (is_csr && !has_cheap_hessian && loss.curvature_bound < infinity && suits_miso(problem))
    return "miso";
  return second_order_solver(loss, problem.penalty);
}

// Whether outputs that could be solved one at a time are better off together, if `dual-newton` is
// their first solver.
inline bool may_share_dual_newton(const Shape& shape, Index outputs, Index threads) {
  const double model_bytes = 8 * double(shape.cols) * double(outputs);
  return shape.has_rare_columns() && outputs >= threshold::shared_dual_outputs * threads &&
         threshold::shared_dual_models * model_bytes < shape.spare_bytes();
}

// How hard a problem is shows only on the way. So a solver that is fast on easy ones goes first,
// and gets a part of what the next one would cost.
inline Plan quick_stages(const ProblemTraits& problem, std::string_view first,
                         std::string_view main) {
  using namespace threshold::budget;
  const Shape& shape = problem.shape;
  const double pass = cost::pass(shape, problem.outputs);
  const bool has_interior = problem.interior_cost < infinity;
  const double interior = has_interior ? problem.interior_cost : 0;
  const bool tries_fista = first == "prox-newton" && !problem.penalty.selects &&
                           problem.sampled_passes > threshold::fista_hessian_passes;
  Plan plan;
  // With more rows than columns, the data may add the curvature that a weak ridge lacks, so L-BFGS
  // goes first. Least squares keeps all its rows in play, and its kernel is then singular.
  const bool dual_newton_follows =
      first != "dual-newton" && admits_dual_newton(problem) && !problem.loss.quadratic &&
      (first == "dual-cd" || problem.epochs_per_digit > threshold::weak_ridge_epochs);
  if (first == "softmax-newton") {
    plan.push_back({first, newton_steps * problem.newton_step + passes_before_newton * pass});
  } else if ((first != main && first != "dual-newton") || tries_fista || dual_newton_follows) {
    const double trials = tries_fista ? fista_trials : 1;
    const double most = first == "dual-cd" && dual_newton_follows ? longest_dual_trial : infinity;
    plan.push_back({tries_fista ? "fista" : first,
                    trials * std::clamp(trial_share * interior, trial_passes * pass, most * pass)});
  }
  if (first == "dual-newton" || dual_newton_follows)
    plan.push_back({"dual-newton", dual_newton_passes * pass});
  // What is too hard for FISTA is too hard for the proximal Newton solver, which runs FISTA inside.
  if (!tries_fista || !has_interior) {
    const double share = problem.loss.smooth                      ? smooth_share
                         : shape.rows > crowded_rows * shape.cols ? crowded_share
                                                                  : nonsmooth_share;
    const double steps = problem.loss.quadratic ? quadratic_newton_steps : newton_steps;
    const double before_newton = main == "multipliers"
                                     ? infinity
                                     : steps * problem.newton_step + passes_before_newton * pass;
    plan.push_back({main, std::min(share * problem.interior_cost, before_newton)});
  }
  return plan;
}

inline Plan plan_fit(const ProblemTraits& problem) {
  using namespace threshold::budget;
  const Shape& shape = problem.shape;
  const std::string_view first = first_solver(problem);
  const bool has_newton = problem.newton_step < infinity;
  if (!shape.has_known_costs()) return has_newton ? Plan{{first}, {"newton"}} : Plan{{first}};
  const std::string_view main =
      first == "multipliers" ? first : second_order_solver(problem.loss, problem.penalty);
  const bool has_interior = problem.interior_cost < infinity;
  const double interior = problem.interior_cost;
  // Newton's method keeps the rows of a loose level on their parabola, and ends in a few steps. Any
  // rougher step throws them onto the flat part, from which they creep back one at a time.
  const bool starts_exactly = has_newton && problem.has_loose_levels && first == main;
  Plan plan = starts_exactly ? Plan() : quick_stages(problem, first, main);
  if (has_newton) {
    const auto side = double(std::min(shape.rows, shape.cols));
    plan.push_back({"newton",
                    has_interior ? most_newton_steps * problem.newton_step + short_wait : infinity,
                    std::min(24 * side * side * double(problem.outputs), shape.factor_bytes())});
  }
  if (!has_interior) return plan;
  plan.push_back({"interior-point", interior_overrun * interior, problem.interior_bytes, true});
  // The main solver has more digits than an interior point, if those were lacking.
  plan.push_back({main, polish_share * interior + short_wait, 0, true});
  return plan;
}

}  // namespace fenchel::detail
