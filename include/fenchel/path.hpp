// Fits along a sequence of strengths of the penalty, each from the last and each certified.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "fenchel/fit/held_columns.hpp"
#include "fenchel/fit/lambda_grid.hpp"

namespace fenchel {

struct PathOptions {
  std::vector<double> lambds;  // best in decreasing order; if empty, a grid is chosen
  Index n_lambdas = 100;
  std::optional<double> lambda_min_ratio;
  double lambd2_ratio = 0;  // this multiple of each lambd is added to lambd2
  double lambd3_ratio = 0;  // and this one to lambd3
  std::function<void(Index done, Index all)> on_fit;
};

struct Path {
  // Their models hold the intercepts alone.
  std::vector<Result> fits;

  // The coefficients in CSR form: a row for each fit, whose columns are the row-major entries of W.
  std::vector<double> values;
  std::vector<std::int64_t> positions;
  std::vector<std::int64_t> offsets{0};
  Index features = 0;

  Matrix coef(Index fit) const {
    Matrix dense = Matrix::Zero(features, fits[fit].model.outputs());
    for (auto e = offsets[fit]; e < offsets[fit + 1]; ++e) dense(positions[e]) = values[e];
    return dense;
  }

  // Takes the result's model and gives it back.
  Model add(Result result) {
    Model model = std::exchange(result.model, result.model.gather({}));
    const auto entries = flat(read(model.coef()));
    for (Index e = 0; e < entries.size(); ++e) {
      if (entries[e] == 0) continue;
      values.push_back(entries[e]);
      positions.push_back(e);
    }
    offsets.push_back(std::ssize(values));
    features = model.features();
    fits.push_back(std::move(result));
    return model;
  }
};

// `options.lambd` must not be set. A callback that stops one fit ends the path there.
inline Path path(const Design& X, const Values& y, Options options, const PathOptions& grid = {}) {
  require(!options.lambd, "lambd is set, but a path takes lambds");
  require_non_negative("lambds", grid.lambds);
  const PenaltyEntry& entry = detail::PenaltyFamily::entry_for(options);
  require(entry.strengths > 0, "penalty '", entry.name, "' has no lambd to make a path of");
  require(!entry.is_constraint || !grid.lambds.empty(), "penalty '", entry.name,
          "' needs its radii: set lambds");
  require(std::string_view(entry.name) != "elastic-net" || options.lambd2 != 0 ||
              grid.lambd2_ratio != 0,
          "penalty 'elastic-net' has no ridge, so this path would be the lasso's: set lambd2_ratio "
          "or lambd2, or use penalty 'l1'");
  options.lambd = grid.lambds.empty() ? 1 : std::ranges::max(grid.lambds);
  const detail::HeldColumns held(X, options);
  detail::ValidatedProblem problem(held.X(), y, held.options);
  detail::Fitter fitter = problem.fitter(true);

  std::vector<double> lambds = grid.lambds;
  Model model;
  if (lambds.empty()) {
    detail::LambdaGrid chosen(problem);
    lambds = chosen.lambds(grid.n_lambdas, grid.lambda_min_ratio);
    if (!options.init_coef.given()) model = chosen.first_model();
  }
  Path result;
  for (const double lambd : lambds) {
    const auto penalty = problem.penalties.make({lambd, options.lambd2 + grid.lambd2_ratio * lambd,
                                                 options.lambd3 + grid.lambd3_ratio * lambd});
    if (model.empty()) model = problem.start(*penalty);
    penalty->make_feasible(model.coef());
    Result fit = fitter.fit(*penalty, std::move(model), result.fits.empty());
    fit.lambd = lambd;
    if (options.standardize && result.fits.empty()) fit.units = problem.penalties.units();
    held.restore_report(fit);
    model = result.add(std::move(fit));
    if (grid.on_fit) grid.on_fit(std::ssize(result.fits), std::ssize(lambds));
    if (result.fits.back().status == Status::callback) break;
  }
  const Index k = model.outputs();
  for (auto& position : result.positions) position = held.column(position / k) * k + position % k;
  result.features = X.cols();
  return result;
}

}  // namespace fenchel
