// The solvers by name, and what each requires of a problem.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "fenchel/solvers/accelerators/catalyst.hpp"
#include "fenchel/solvers/accelerators/qning.hpp"
#include "fenchel/solvers/batch/ista.hpp"
#include "fenchel/solvers/newton/quasi_newton.hpp"
#include "fenchel/solvers/newton/working_sets.hpp"
#include "fenchel/solvers/stochastic/accelerated_svrg.hpp"
#include "fenchel/solvers/stochastic/miso.hpp"
#include "fenchel/solvers/stochastic/svrg.hpp"

namespace fenchel {

struct Needs {
  bool smooth_penalty = false;
  bool blocks = false;
  bool bounded_curvature = false;
  bool rows = false;  // a CSC matrix is converted once
};

using MakeSolver = std::unique_ptr<Solver> (*)(const Problem&, const Model&, const SolverSettings&);

struct SolverEntry {
  std::string_view name;
  MakeSolver make;
  Needs needs;
  std::array<std::string_view, 2> options = {};

  // Why the solver cannot take this problem, or null if it can.
  const char* objection(const Problem& problem) const {
    const LossTraits& loss = problem.risk.loss.traits;
    if (!loss.smooth) return "needs a smooth loss";
    if (needs.bounded_curvature && loss.curvature_bound == infinity)
      return "needs a loss of bounded curvature";
    if (needs.smooth_penalty && !problem.penalty.is_smooth())
      return "needs the penalty 'l2' or 'none', without bounds";
    if (needs.blocks && !problem.penalty.has_blocks())
      return "needs a penalty that is a sum over features or groups";
    return nullptr;
  }
};

namespace make {

template <class Kind>
std::unique_ptr<Solver> solver(const Problem& problem, const Model& start,
                               const SolverSettings& settings) {
  return std::make_unique<Kind>(problem, start, settings);
}

using Inner = std::unique_ptr<InnerMethod>;
using MakeInner = Inner (*)(const Problem&, const Model&, const SolverSettings&);

inline Inner ista(const Problem& problem, const Model& start, const SolverSettings& settings) {
  return std::make_unique<InnerIsta>(problem, start, settings);
}
inline Inner miso(const Problem& problem, const Model& start, const SolverSettings& settings) {
  return std::make_unique<Miso>(problem, start, settings, knob("ARATIO", 1));
}
inline Inner svrg(const Problem& problem, const Model& start, const SolverSettings& settings) {
  return std::make_unique<Svrg>(problem, start, settings, true);
}

template <MakeInner Make>
std::unique_ptr<Solver> catalyst(const Problem& problem, const Model& start,
                                 const SolverSettings& settings) {
  return std::make_unique<Catalyst>(problem, Make(problem, start, settings));
}
template <MakeInner Make>
std::unique_ptr<Solver> qning(const Problem& problem, const Model& start,
                              const SolverSettings& settings) {
  return std::make_unique<QNing>(problem, Make(problem, start, settings),
                                 Index(settings.option("memory", 20)));
}

inline std::unique_ptr<Solver> plain_miso(const Problem& problem, const Model& start,
                                          const SolverSettings& settings) {
  // The more samples to a feature, the more curvature the data add, and the less the term slows.
  const double balanced =
      std::clamp(1.2 * std::sqrt(double(problem.risk.p()) / double(problem.risk.n())), 0.25, 4.0);
  const double ratio = epochs_per_digit(problem) <= 4 ? 4 : knob("RATIO", balanced);
  return std::make_unique<ProximalPoint>(std::make_unique<Miso>(problem, start, settings, ratio));
}

}  // namespace make

inline constexpr Needs stochastic{.bounded_curvature = true, .rows = true};

inline constexpr std::array solver_table{
    SolverEntry{"auto", nullptr, {}},
    SolverEntry{"quasi-newton", make::solver<QuasiNewton>, {.smooth_penalty = true}, {"memory"}},
    SolverEntry{"cd", make::solver<WorkingSets>, {.blocks = true}},
    SolverEntry{"prox-newton", make::solver<WorkingSets>, {}},
    SolverEntry{"ista", make::solver<Ista<false>>, {}},
    SolverEntry{"fista", make::solver<Ista<true>>, {}},
    SolverEntry{"qning-ista", make::qning<make::ista>, {.bounded_curvature = true}, {"memory"}},
    SolverEntry{"miso", make::plain_miso, stochastic},
    SolverEntry{"catalyst-miso", make::catalyst<make::miso>, stochastic},
    SolverEntry{"qning-miso", make::qning<make::miso>, stochastic, {"memory"}},
    SolverEntry{"svrg", make::solver<Svrg>, stochastic},
    SolverEntry{"catalyst-svrg", make::catalyst<make::svrg>, stochastic},
    SolverEntry{"qning-svrg", make::qning<make::svrg>, stochastic, {"memory"}},
    SolverEntry{"acc-svrg", make::solver<AcceleratedSvrg>, stochastic},
};

}  // namespace fenchel
