// The interior-point method on a working set of features. The cost of its steps grows with the cube
// of their number, and a start that another solver has made sparse shows which ones matter.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>

#include "fenchel/risk/column_subset.hpp"
#include "fenchel/solvers/common/feature_choice.hpp"
#include "fenchel/solvers/interior/interior_point.hpp"

namespace fenchel::detail {

class InteriorWorkingSet : public Solver {
 public:
  static bool suits(const Problem& problem, const Model& start) {
    const Index used = (start.coef().array() != 0).rowwise().any().count();
    return problem.penalty.has_sparse_minimisers() && used > 0 &&
           !is_large(problem, used + used / 2 + 50);
  }

  InteriorWorkingSet(const Problem& problem, Model start, SolverSettings settings)
      : problem_(problem),
        risk_(problem.risk),
        settings_(std::move(settings)),
        sizes_(column_metric(risk_, risk_.has_intercept).coef),
        model_(std::move(start)) {
    Evaluation at;
    risk_.evaluate(model_, at);
    start_again_with(wanted(centred(std::move(at.gradient)), 2));
  }

  bool advance() override {
    const bool moved = inner_->advance();
    inner_->model().scatter_to(model_, features_);
    const Forecast guess = *inner_->forecast();
    if (!columns_ || (moved && guess.gap > 1e-3 * guess.excess)) return moved;
    Model gradient;
    risk_.correlate(*inner_->evidence().dual, gradient);
    gradient = centred(std::move(gradient));
    const Indices needed = wanted(gradient, 1);
    if (std::ranges::includes(features_, needed)) return moved;
    // Each new set costs a whole fit, so it also takes the features that may be next.
    start_again_with(united(needed, wanted(gradient, 2)));
    return true;
  }

  void aim_at(double tol) override { inner_->aim_at(settings_.tol = tol); }
  const Model& model() const override { return model_; }
  Evidence evidence() const override { return inner_->evidence(); }
  std::optional<Forecast> forecast() const override { return inner_->forecast(); }

 private:
  // Too large to save much, seeing that a set may have to grow.
  static bool is_large(const Problem& problem, Index features) {
    return double(features) > 0.35 * double(problem.risk.p());
  }

  static Indices united(const Indices& some, const Indices& others) {
    Indices all;
    std::ranges::set_union(some, others, std::back_inserter(all));
    return all;
  }

  Model centred(Model gradient) const {
    if (risk_.has_intercept) gradient.centre_gradient(risk_.moments().mean);
    return gradient;
  }

  Indices wanted(const Model& gradient, double stretch) const {
    const double slack = std::max(50.0, double(features_.size()) / 2);
    return choose_features(problem_, model_, gradient, sizes_, 0.5, slack, stretch).features;
  }

  void start_again_with(const Indices& more) {
    inner_.reset();
    columns_.reset();
    features_ = united(features_, more);
    const Shape& shape = risk_.X.shape();
    if (++sets_ > 3 || is_large(problem_, std::ssize(features_))) {
      features_ = all_indices(risk_.p());
      inner_.emplace(problem_, model_, settings_);
      return;
    }
    columns_.emplace(risk_, features_);
    part_penalty_ = problem_.penalty.subset(features_, 1);
    inner_.emplace(Problem{columns_->risk, *part_penalty_}, model_.gather(features_), settings_,
                   0.75 * shape.factor_bytes());
  }

  Problem problem_;
  const Risk& risk_;
  SolverSettings settings_;
  PerItem sizes_;
  Model model_;
  Indices features_;
  int sets_ = 0;  // if a few have not done, the dual point needs most of the features
  std::optional<ColumnSubset> columns_;  // empty once the set has become all the features
  std::unique_ptr<Penalty> part_penalty_;
  std::optional<InteriorPoint> inner_;
};

}  // namespace fenchel::detail
