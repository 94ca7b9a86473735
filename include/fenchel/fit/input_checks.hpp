// Refuses bad options and requests past a limit, before any work.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "fenchel/core/limits.hpp"
#include "fenchel/losses/table.hpp"
#include "fenchel/options.hpp"
#include "fenchel/solvers/table.hpp"

namespace fenchel::detail {

// `outputs` is the columns of the model, and of the scores.
inline void require_size(Index rows, Index cols, Index outputs) {
  require(double(rows + cols) * double(outputs) <= most_cells || outputs == 1, "y has ", outputs,
          " classes or outputs, too many for this X: (rows + columns) x outputs is limited to ",
          most_cells);
}

inline void require_solver_option(const SolverEntry& solver, const std::string& name,
                                  double value) {
  require(!name.empty() && std::ranges::count(solver.options, name) > 0, "solver_options has '",
          name, "', which solver '", solver.name, "' does not use");
  const bool is_count = name != "local_epochs";
  require(value > 0 && value < 1e9 && (!is_count || value == std::floor(value)), "solver_options['",
          name, "'] must be a positive ", is_count ? "integer" : "number", " below 1e9, but it is ",
          value);
}

inline const Options& checked(const Design& X, const Options& options) {
  require(X.rows() > 0, "X has no rows: its shape is (0, ", X.cols(), ")");
  require(X.cols() > 0, "X has no columns: its shape is (", X.rows(), ", 0)");
  require_tolerance(options.tol);
  require(options.max_epochs.value_or(0) >= 0, "max_epochs must not be negative, but it is ",
          options.max_epochs.value_or(0));
  const double check_every = options.check_every.value_or(1);
  require(check_every > 0, "check_every must be positive, but it is ", check_every);
  require(std::min(check_every, options.max_epochs.value_or(infinity)) < infinity,
          "check_every is infinite, so only a finite max_epochs could end the fit");
  const SolverEntry& named = solver_named(options.solver);
  for (const auto& [name, value] : options.solver_options)
    require_solver_option(named, name, value);
  return options;
}

inline std::unique_ptr<Loss> make_loss(const Options& options) {
  static const Options defaults;
  const LossEntry& entry = find_by_name(loss_table, "loss", options.loss);
  double parameter = 0;
  for (const auto& [name, field] :
       {std::pair("quantile", &Options::quantile), std::pair("delta", &Options::delta),
        std::pair("power", &Options::power), std::pair("theta", &Options::theta),
        std::pair("epsilon", &Options::epsilon)}) {
    const bool is_used = std::string_view(name) == entry.parameter;
    require(is_used || options.*field == defaults.*field, name, " is set, but loss '", entry.name,
            "' does not use it");
    if (is_used) parameter = options.*field;
  }
  auto loss = entry.make(parameter);
  require(loss->traits.couples_rows() || (options.ties == defaults.ties && !options.strata.given()),
          options.strata.given() ? "strata" : "ties", " is set, but loss '", entry.name,
          "' does not use it");
  return loss;
}

inline Risk validated(Risk risk) {
  require_size(risk.n(), risk.p(), risk.k());
  risk.validate();
  return risk;
}

}  // namespace fenchel::detail
