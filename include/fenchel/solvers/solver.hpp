// A solver only takes steps. The driver owns the gap, stopping and reporting.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "fenchel/certificate/certifier.hpp"
#include "fenchel/core/model.hpp"
#include "fenchel/risk/problem.hpp"
#include "fenchel/solvers/common/stall.hpp"

namespace fenchel::detail {

// A solver's guess at its own gap, by which the driver times its checks. It proves nothing.
struct Forecast {
  double gap;
  double excess;
  double error = infinity;  // the distance to the optimum, which can be far less than the gap
};

struct SolverSettings {
  std::uint64_t seed = 0;
  double tol = 1e-6;             // the relative gap to aim at
  double budget = infinity;      // of work, after which another solver may take over
  bool is_near_optimum = false;  // so curvature is worth its cost from the first step
  bool wants_exact_curvature = false;
  double zeros_tol =
      0;  // the share of the objective that exact zeros are worth, if more than `tol`
  bool is_path = false;
  bool has_successor = false;  // `newton` goes on from where it stops
  bool must_evaluate = false;  // the evidence after each step has to hold an evaluation
  std::map<std::string, double> options = {};

  double option(const std::string& name, double otherwise) const {
    const auto found = options.find(name);
    return found == options.end() ? otherwise : found->second;
  }
};

class Solver : public Interface {
 public:
  // One step, of a pass over X or a few. False if the solver can do no better.
  virtual bool advance() = 0;
  // Always feasible.
  virtual const Model& model() const = 0;
  // False if `model` sends messages, so that the driver asks for it only to check the gap.
  virtual bool has_model_at_hand() const { return true; }
  // Goes on from the current model under another strength of the same penalty, keeping what it has
  // learnt of the data. False if the solver has nothing to keep, and should be made anew.
  virtual bool continue_with(const Penalty& /*penalty*/) { return false; }
  virtual Evidence evidence() const { return {}; }
  virtual std::optional<Forecast> forecast() const { return std::nullopt; }
  // Replaces `SolverSettings::tol`, when a gap of that size has left the model unsettled.
  virtual void aim_at(double /*tol*/) {}
  // The way from the model to the optimum, if a Hessian shows it; infinite if that Hessian is blind
  // in some direction.
  virtual const Model* newton_step() { return nullptr; }
  // Whether no step raises the objective.
  virtual bool descends() const { return false; }
};

using MakeSolver = std::unique_ptr<Solver> (*)(const Problem&, const Model&, const SolverSettings&);

}  // namespace fenchel::detail
