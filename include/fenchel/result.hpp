// What a fit returns.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fenchel/core/model.hpp"

namespace fenchel {

struct Progress {
  double time = 0;    // seconds since the call began
  double epochs = 0;  // the solver's passes over X
  double objective = infinity;
  double gap = infinity;  // a proven bound on objective - optimum
  double relative_gap = infinity;
};

// Why the fit ended.
enum class Status : std::uint8_t { converged, max_epochs, rounding, stalled, callback };

// One solver's part in a fit, with the checks of its steps.
struct StageReport {
  std::string solver;
  double epochs = 0;
  double work = 0;  // counted and not timed, in about nanoseconds of one core
};

struct Result : Progress {
  Model model;
  Status status = Status::converged;
  std::string solver;  // the last that ran
  std::vector<StageReport> stages;
  double lambd = 0;
  double explained = 0;  // the share of the baseline's loss, less the floor, that the model removes
  Vector units;  // under `standardize`, the columns' deviations; in a path's first fit alone
  std::vector<double> classes;  // sorted; empty for regression
  std::vector<Progress> history;
  bool is_at_floor = false;     // the data are fitted perfectly, or all but
  Indices separated;            // features with no finite optimum
  Indices collinear;            // features whose near dependence kept the fit from converging
  Indices unpenalised_factors;  // of a data frame: the first column of each
  Indices references;           // their levels that are held at 0 as references
  Indices unseen;               // and those that no row has
  std::string warning;          // why the fit did not converge, and what to do; or empty
  std::string notice;           // the same of separation

  bool converged() const { return status == Status::converged; }
};

}  // namespace fenchel
