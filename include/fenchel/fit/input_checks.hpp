// Refuses bad options and requests past a limit, before any work.
#pragma once

#include <algorithm>

#include "fenchel/options.hpp"
#include "fenchel/solvers/table.hpp"

namespace fenchel {

inline const Options& checked(const Design& X, const Options& options) {
  require(X.rows() > 0, "X has no rows: its shape is (0, ", X.cols(), ")");
  require(X.cols() > 0, "X has no columns: its shape is (", X.rows(), ", 0)");
  require(options.tol >= 0 && options.tol < infinity,
          "tol must be finite and not negative, but it is ", options.tol);
  require(options.max_epochs.value_or(0) >= 0, "max_epochs must not be negative");
  require(options.check_every.value_or(1) > 0, "check_every must be positive");
  require(options.n_threads >= 0, "n_threads must not be negative");
  const SolverEntry& named = solver_named(options.solver);
  for (const auto& [name, value] : options.solver_options) {
    require(!name.empty() && std::ranges::count(named.options, name) > 0, "solver_options has '",
            name, "', which solver '", named.name, "' does not use");
    require(value > 0 && value < 1e9, "solver_options['", name, "'] must be positive, but it is ",
            value);
  }
  return options;
}

inline Risk validated(Risk risk) {
  constexpr double most_cells = 2e9;
  require(double(risk.n() + risk.p()) * double(risk.k()) <= most_cells || risk.k() == 1, "y has ",
          risk.k(),
          " classes or outputs, too many for this X: (rows + columns) x outputs is limited to ",
          most_cells);
  risk.validate();
  return risk;
}

}  // namespace fenchel
