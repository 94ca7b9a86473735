// What a caller should be told of a fit: why it did not converge, and which columns separate.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>

#include "fenchel/certificate/certifier.hpp"
#include "fenchel/options.hpp"
#include "fenchel/result.hpp"
#include "fenchel/risk/separation.hpp"

namespace fenchel::detail {

// The columns that nearly depend on each other, among those that the model uses or may use freely.
inline Indices collinear_features(const Certifier& proofs, const Model& model) {
  constexpr double too_near = 1e-6;
  const Risk& risk = proofs.problem.risk;
  Indices features = all_indices(risk.p());
  std::erase_if(features, [&](std::int32_t j) {
    return model.coef().row(j).isZero(0) && !std::ranges::binary_search(proofs.free().features, j);
  });
  if (features.empty()) return {};
  const Dependence& dependence = proofs.baseline.dependences->of(risk, features);
  return dependence.distance < too_near ? dependence.nearest : Indices();
}

// Adds the features of the null directions that `rest` has and `all` lacks.
inline void add_undetermined(const Risk& risk, const Indices& free, const Dependence& all,
                             const Dependence& rest, Indices& found) {
  if (rest.null_basis.cols() == 0) return;
  const PerItem squares(Vector::NullaryExpr(std::ssize(free), [&](Index j) {
                          return std::ranges::binary_search(rest.empty, free[j])
                                     ? 0
                                     : risk.moments().spread(free[j], false);
                        }).eval());
  Matrix basis = rest.null_basis;
  const auto sizes = [&] {
    Matrix each = basis.topRows(std::ssize(free)).cwiseAbs2();
    squares.scale(view(each));
    return each;
  };
  const RowVector rounding = 1e-12 * sizes().colwise().maxCoeff();
  NullSpace(risk.context, all.null_basis, squares).shorten(view(basis));
  const Matrix left = sizes();
  const RowVector least = rounding.cwiseMax(1e-4 * left.colwise().maxCoeff());
  for (Index j = 0; j < left.rows(); ++j) {
    if ((left.row(j).array() > least.array()).any()) found.push_back(free[j]);
  }
}

// Adds the columns that separate together: the rows whose slopes have not vanished leave a
// direction undetermined that all the rows determine.
inline void add_separating_combinations(const Certifier& proofs, const Model& model,
                                        Indices& found) {
  const Risk& risk = proofs.problem.risk;
  const Indices& free = proofs.free().features;
  if (!risk.loss.traits.has_asymptote || free.empty()) return;
  Matrix kept = risk.value_at(model).slopes;
  drop_vanished(risk, kept, 1e-8);
  risk.for_held([&](Range rows, ConstView y, View sign) {
    open_directions(risk.loss, y, sign);
    flat(rows_of(kept, rows)) = (flat(rows_of(kept, rows)) != 0 || flat(sign) == 0).cast<double>();
  });
  const Eigen::ArrayXd shares = weighted_means(risk, [&](Range rows, ConstView, View block) {
    flat(block) = 1 - flat(rows_of(kept, rows));
  });
  if ((shares == 0).all()) return;
  const Dependence& all = proofs.baseline.dependences->of(risk, free);
  if (!all.is_known) return;
  for (Index c = 0; c < risk.k(); ++c) {
    if (shares[c] == 0) continue;
    const Dependence rest(risk, free,
                          risk.samples.weights().all(risk.held_rows()).cwiseProduct(kept.col(c)));
    std::ranges::set_difference(rest.empty, all.empty, std::back_inserter(found));
    add_undetermined(risk, free, all, rest, found);
  }
  std::ranges::sort(found);
  found.erase(std::unique(found.begin(), found.end()), found.end());
}

// Bindings replace each X[:, j] by the caller's name for that column.
inline std::string list_of_columns(const Indices& features) {
  constexpr std::size_t most = 50;
  std::ostringstream text;
  for (std::size_t e = 0; e < std::min(features.size(), most); ++e)
    text << (e > 0 ? ", " : "") << "X[:, " << features[e] << "]";
  if (features.size() > most) text << " and " << features.size() - most << " more";
  return text.str();
}

inline std::string why_not_converged(const Result& fit, double tol, bool is_named) {
  if (fit.status == Status::converged || fit.status == Status::callback) return {};
  std::ostringstream text;
  text.precision(3);
  text << "The fit stopped at a relative gap of " << fit.relative_gap;
  if (fit.relative_gap <= tol) {
    text << ", within tol=" << tol << ", but with coefficients that had not settled,";
  } else {
    text << ", short of tol=" << tol << ",";
  }
  text << " after " << Index(fit.epochs) << " epochs of '" << fit.solver << "': ";
  if (fit.status == Status::max_epochs) {
    text << "it reached max_epochs. Raise max_epochs, or leave it unset.";
  } else if (!fit.collinear.empty()) {
    text << "rounding hides the difference between " << list_of_columns(fit.collinear)
         << (fit.collinear.size() == 1 ? " and a constant" : "")
         << ". Centre such columns, drop one or replace it by its difference from the others, or "
            "raise lambd.";
  } else if (fit.status == Status::rounding) {
    text << "rounding allows no more on this data. Subtract any large constant from y and from the "
            "columns of X, or raise tol.";
  } else {
    text << "the solver made no more progress. "
         << (is_named ? "Use solver='auto', scale" : "Scale")
         << " the columns of X, raise lambd, or raise tol.";
  }
  return text.str();
}

inline bool is_wholly_separated(const Result& fit) {
  return !fit.classes.empty() && fit.is_at_floor;
}

inline std::string notice_of_separation(const Indices& features, bool is_complete) {
  const std::string columns = list_of_columns(features);
  const char* remedy = " For finite coefficients, use a penalty.";
  if (is_complete) {
    return "At least one class is separable from the rest" +
           (features.empty() ? "" : " by " + columns) +
           ", so the loss has no minimiser. The gap bounds the objective, but the size of that "
           "class's coefficients is arbitrary." +
           remedy;
  }
  if (features.empty()) return {};
  return "Some rows are separated by " + columns +
         ": their outcome is predicted with certainty, as for a level with no events. These "
         "columns' coefficients have no finite optimum, and their size is arbitrary." +
         remedy;
}

// `has_free_features` is whether separation was looked for.
inline void put_in_words(Result& result, const Options& options, bool has_free_features) {
  result.warning = why_not_converged(result, options.tol, options.solver != "auto");
  if (has_free_features)
    result.notice = notice_of_separation(result.separated, is_wholly_separated(result));
}

}  // namespace fenchel::detail
