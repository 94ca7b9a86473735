// The solvers by name, and what each requires of a problem.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "fenchel/solvers/accelerators/catalyst.hpp"
#include "fenchel/solvers/accelerators/qning.hpp"
#include "fenchel/solvers/batch/ista.hpp"
#include "fenchel/solvers/cluster/make_cocoa.hpp"
#include "fenchel/solvers/coordinate/shotgun.hpp"
#include "fenchel/solvers/dual/dual_newton.hpp"
#include "fenchel/solvers/interior/interior_working_set.hpp"
#include "fenchel/solvers/multinomial/softmax_newton.hpp"
#include "fenchel/solvers/newton/common_directions.hpp"
#include "fenchel/solvers/newton/exact_newton.hpp"
#include "fenchel/solvers/newton/quasi_newton.hpp"
#include "fenchel/solvers/newton/working_sets.hpp"
#include "fenchel/solvers/nonsmooth/near_rows.hpp"
#include "fenchel/solvers/stochastic/accelerated_svrg.hpp"
#include "fenchel/solvers/stochastic/miso.hpp"
#include "fenchel/solvers/stochastic/stochastic_lbfgs.hpp"
#include "fenchel/solvers/stochastic/svrg.hpp"

namespace fenchel::detail {

// What a solver requires of a problem, as a sum of flags.
namespace needs {
inline constexpr unsigned smooth_loss = 1;
inline constexpr unsigned bounded_curvature = 2;
inline constexpr unsigned bounded_slope = 4;
inline constexpr unsigned nonsmooth_loss = 8;
inline constexpr unsigned one_output = 16;
inline constexpr unsigned smooth_penalty = 32;
inline constexpr unsigned separable_penalty = 64;
inline constexpr unsigned blocks = 128;
inline constexpr unsigned rows = 256;     // a CSC matrix is converted once
inline constexpr unsigned columns = 512;  // a CSR matrix is converted once
inline constexpr unsigned ridge = 1024;
inline constexpr unsigned cluster = 2048;
inline constexpr unsigned structure = 4096;
inline constexpr unsigned hessian = 8192;
inline constexpr unsigned dual_steps = 16384;
inline constexpr unsigned lines = 32768;  // rows or columns, whichever X has
// On tall X, a loss with straight parts is all but a linear programme, and active sets cycle.
inline constexpr unsigned wide_if_straight = 65536;
inline constexpr unsigned softmax = 131072;
inline constexpr unsigned stochastic = bounded_curvature | rows;
}  // namespace needs

// Whether a solver with these needs has to get a converted copy of X.
inline bool lacks_orientation(unsigned needed, const Shape& shape) {
  return ((needed & needs::rows) != 0 && !shape.has(Order::rows)) ||
         ((needed & needs::columns) != 0 && !shape.has(Order::columns));
}

struct SolverEntry {
  std::string_view name;
  MakeSolver make;
  unsigned needs;
  std::array<std::string_view, 2> options = {};

  // What the problem lacks, or null if the solver can take it.
  const char* objection(const Problem& problem) const {
    const LossTraits& loss = problem.risk.loss.traits;
    const Penalty& penalty = problem.penalty;
    const auto lacks = [&](unsigned need, bool has) { return (needs & need) != 0 && !has; };
    if ((needs & needs::cluster) != 0) return cocoa_objection(problem);
    if (lacks(needs::smooth_loss | needs::bounded_curvature, loss.smooth)) return "a smooth loss";
    if (lacks(needs::bounded_curvature, loss.curvature_bound < infinity))
      return "a loss of bounded curvature";
    if (lacks(needs::bounded_slope, loss.slope_bound < infinity))
      return "the loss 'hinge', 'absolute', 'quantile', 'epsilon-insensitive' or 'huber'";
    if (lacks(needs::nonsmooth_loss, !loss.smooth))
      return "the loss 'hinge', 'absolute', 'quantile' or 'epsilon-insensitive'";
    if (lacks(needs::dual_steps, loss.has_dual_steps()))
      return "a loss that is non-smooth, or of bounded curvature";
    if (lacks(needs::lines, problem.risk.X.shape().has_lines()))
      return "X in this process's memory";
    if (lacks(needs::wide_if_straight,
              loss.slope_bound == infinity || problem.risk.X.shape().has_rare_columns()))
      return "a sparse X with under five rows to a column, for this loss";
    if (lacks(needs::softmax, SoftmaxNewton::takes(problem.risk.loss)))
      return "the loss 'multiclass-logistic'";
    if (lacks(needs::one_output, problem.risk.k() == 1)) return "a single output";
    if (lacks(needs::smooth_penalty, penalty.is_smooth()))
      return "the penalty 'l2' or 'none', without bounds";
    if (lacks(needs::separable_penalty, penalty.is_separable()))
      return "a penalty that is a sum over features, such as 'l1'";
    if (lacks(needs::ridge, penalty.terms.l2.min() > 0)) return "a ridge on every feature";
    if (lacks(needs::blocks, penalty.has_blocks()))
      return "a penalty that is a sum over features or groups";
    if (lacks(needs::structure, !loss.couples_rows())) return "a loss other than 'cox'";
    if (lacks(needs::structure, InteriorPoint::takes(problem)))
      return "X in this process's memory, a penalty of the library's own, and a radius above 0";
    if ((needs & needs::hessian) != 0 && ExactNewton::step_cost(problem) == infinity)
      return "few enough features, or samples, for their Hessian to fit in memory";
    return nullptr;
  }
};

namespace make {

template <class Kind>
std::unique_ptr<Solver> solver(const Problem& problem, const Model& start,
                               const SolverSettings& settings) {
  return std::make_unique<Kind>(problem, start, settings);
}

template <class Inner>
std::unique_ptr<Solver> catalyst(const Problem& problem, const Model& start,
                                 const SolverSettings& settings) {
  return std::make_unique<Catalyst>(problem, std::make_unique<Inner>(problem, start, settings));
}
template <class Inner>
std::unique_ptr<Solver> qning(const Problem& problem, const Model& start,
                              const SolverSettings& settings) {
  return std::make_unique<QNing>(problem, std::make_unique<Inner>(problem, start, settings),
                                 Index(settings.option("memory", 20)));
}

inline std::unique_ptr<Solver> plain_miso(const Problem& problem, const Model& start,
                                          const SolverSettings& settings) {
  // The more samples to a feature, the more curvature the data add, and the less the term slows.
  const double balanced =
      std::clamp(1.2 * std::sqrt(double(problem.risk.p()) / double(problem.risk.n())), 0.25, 4.0);
  // A ridge that nearly does the job needs no term beside it.
  const double own = epochs_per_digit(problem);
  const double ratio = own <= 1.5 ? std::max(balanced, 1.001 * own) : balanced;
  return std::make_unique<ProximalPoint>(std::make_unique<Miso>(problem, start, settings, ratio));
}

// A smooth problem's solver that takes the fewest steps, whatever they cost.
inline std::unique_ptr<Solver> newton(const Problem& problem, const Model& start,
                                      const SolverSettings& settings) {
  return (problem.penalty.is_smooth() ? solver<QuasiNewton> : solver<WorkingSets>)(problem, start,
                                                                                   settings);
}

inline std::unique_ptr<Solver> multipliers(const Problem& problem, const Model& start,
                                           const SolverSettings& settings) {
  return std::make_unique<NearRows>(problem, start, settings, newton);
}

inline std::unique_ptr<Solver> interior_point(const Problem& problem, const Model& start,
                                              const SolverSettings& settings) {
  return (InteriorWorkingSet::suits(problem, start)
              ? solver<InteriorWorkingSet>
              : solver<InteriorPoint>)(problem, start, settings);
}

// MISO's dual form. Shrinking makes up for a weak ridge, so only a weak one gets a proximal term.
inline std::unique_ptr<Solver> dual_cd(const Problem& problem, const Model& start,
                                       const SolverSettings& settings) {
  const double own = epochs_per_digit(problem);
  const double ratio = own < 1000 ? std::max(1.001 * own, 1.0) : 4;
  return std::make_unique<ProximalPoint>(std::make_unique<Miso>(problem, start, settings, ratio));
}

}  // namespace make

inline constexpr std::array solver_table{
    SolverEntry{"auto", nullptr, 0},
    SolverEntry{"quasi-newton",
                make::solver<QuasiNewton>,
                needs::smooth_loss | needs::smooth_penalty,
                {"memory"}},
    SolverEntry{"newton", make::solver<ExactNewton>,
                needs::smooth_loss | needs::smooth_penalty | needs::hessian},
    SolverEntry{"softmax-newton", make::solver<SoftmaxNewton>,
                needs::softmax | needs::smooth_penalty | needs::ridge | needs::rows},
    SolverEntry{"cd", make::solver<WorkingSets>, needs::smooth_loss | needs::blocks},
    SolverEntry{"prox-newton", make::solver<WorkingSets>, needs::smooth_loss},
    SolverEntry{"multipliers", make::multipliers, needs::bounded_slope},
    SolverEntry{"interior-point", make::interior_point, needs::structure},
    SolverEntry{"dual-cd", make::dual_cd, needs::nonsmooth_loss | needs::ridge | needs::rows},
    SolverEntry{"dual-newton", make::solver<DualNewton>,
                needs::dual_steps | needs::smooth_penalty | needs::ridge | needs::lines |
                    needs::wide_if_straight},
    SolverEntry{"ista", make::solver<Ista<false>>, needs::smooth_loss},
    SolverEntry{"fista", make::solver<Ista<true>>, needs::smooth_loss},
    SolverEntry{"qning-ista", make::qning<InnerIsta>, needs::bounded_curvature, {"memory"}},
    SolverEntry{"miso", make::plain_miso, needs::stochastic},
    SolverEntry{"catalyst-miso", make::catalyst<Miso>, needs::stochastic},
    SolverEntry{"qning-miso", make::qning<Miso>, needs::stochastic, {"memory"}},
    SolverEntry{"svrg", make::solver<Svrg<false>>, needs::stochastic},
    SolverEntry{"catalyst-svrg", make::catalyst<Svrg<true>>, needs::stochastic},
    SolverEntry{"qning-svrg", make::qning<Svrg<true>>, needs::stochastic, {"memory"}},
    SolverEntry{"acc-svrg", make::solver<AcceleratedSvrg>, needs::stochastic},
    SolverEntry{"slbfgs",
                make::solver<StochasticLbfgs>,
                needs::stochastic | needs::smooth_penalty,
                {"memory"}},
    SolverEntry{"common-directions",
                make::solver<CommonDirections>,
                needs::smooth_loss | needs::smooth_penalty,
                {"directions", "inner_iterations"}},
    SolverEntry{
        "shotgun", make::solver<Shotgun>,
        needs::bounded_curvature | needs::one_output | needs::separable_penalty | needs::columns},
    SolverEntry{"cocoa", make_cocoa, needs::cluster, {"local_epochs"}},
};

inline const SolverEntry& solver_named(std::string_view name) {
  return find_by_name(solver_table, "solver", name);
}

}  // namespace fenchel::detail
