// Fills in a `Summary`: what is proved of each coefficient, and what can be inferred.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "fenchel/fit/validated_problem.hpp"
#include "fenchel/summary.hpp"
#include "fenchel/summary/families.hpp"
#include "fenchel/summary/kept_curvature.hpp"
#include "fenchel/summary/local_model.hpp"
#include "fenchel/summary/sandwich.hpp"
#include "fenchel/summary/screening.hpp"

namespace fenchel::detail {

class Summarizer {
 public:
  // The table has these `features`. One that is too large is refused before any heavy work.
  Summarizer(const ValidatedProblem& given, const Penalty& penalty, const Model& model,
             const SummaryOptions& asked, const Indices& features)
      : given_(given),
        risk_(given.risk),
        problem_{risk_, penalty},
        terms_(penalty.terms),
        family_(family_of(given.options)),
        model_(model),
        clusters_(risk_, asked.clusters),
        settled_(Mask::Zero(model.all().size())) {
    for (Index c = 0; c < risk_.k(); ++c) {
      for (const Index j : features) rows_.push_back(std::int32_t(j * risk_.k() + c));
    }
    selects_ = !penalty.is_separable();
    terms_.for_each(risk_.p(), risk_.k(), [&](const Term& term, Index, Index e) {
      const double w = model.all()[e];
      settled_[e] = w == term.lower && w == term.upper;
      selects_ |= !settled_[e] && (term.l1 > 0 || w <= term.lower || w >= term.upper);
    });
    settled_.tail(risk_.k()) = !has_intercept();
    choose_errors(asked.cov);
    if (summary_.cov.empty()) return;
    local_.emplace(problem_, settled_);
    require_room(!asked.only.empty());
  }

  Summary run(const Certificate& proof) {
    summary_.objective = proof.objective;
    summary_.gap = proof.gap;
    summary_.relative_gap = proof.relative_gap;
    summary_.observations = (risk_.samples.weights().all(risk_.n()).array() > 0).count();
    summary_.clusters = clusters_.count();
    summary_.aliased = summary_.separated = Mask::Zero(settled_.size());
    summary_.std_error = Vector::Constant(std::ssize(rows_), NAN);
    summary_.dispersion = RowVector::Constant(risk_.k(), NAN);
    report_coefficients();
    at_ = risk_.value_at(model_);
    derivatives_ = risk_.loss.traits.smooth || summary_.cov.empty()
                       ? derivatives_at(risk_, at_.scores)
                       : quantile_derivatives(risk_, at_.scores, clusters_.count() > 0);
    prove_by_the_penalty();
    if (!local_ && risk_.loss.traits.smooth) local_.emplace(problem_, settled_);
    if (!summary_.cov.empty() || (local_ && is_affordable())) {
      factor(proof);
      if (risk_.loss.traits.smooth) prove_by_the_hessian();
    }
    summary_.proven_nonzero = summary_.coef.array().abs() > summary_.error_bound.array();
    count_parameters();
    if (family_) fit_likelihood();
    if (!summary_.cov.empty()) estimate_errors();
    return std::move(summary_);
  }

 private:
  void note(const std::string& text) { summary_.notes += text + '\n'; }

  // The one that Cox's loss has only centres the columns.
  bool has_intercept() const { return risk_.has_intercept && !risk_.loss.traits.couples_rows(); }

  void choose_errors(const std::string& asked) {
    const Options& options = given_.options;
    const bool is_quantile = !options.custom_loss && risk_.k() == 1 &&
                             (options.loss == "quantile" || options.loss == "absolute");
    if (selects_) {
      return note(
          "The penalty or the bounds select among the coefficients, and standard errors and tests "
          "would ignore that, so there are none. Fit the chosen columns to other rows to get "
          "them.");
    }
    if (!risk_.loss.traits.smooth && !is_quantile)
      return note("This loss has no second derivative, so there are no standard errors.");
    summary_.cov = asked;
    if (family_ || asked != "model") return;
    summary_.cov = "robust";
    note("This loss is no likelihood, so the standard errors are the robust ones.");
  }

  // Of the factor, of its inverse's columns with a copy, of the covariance, and of
  // `survival_sandwich`.
  double bytes_needed(double rows) const {
    const auto variables = double((local_->risk.p() + 1) * risk_.k());
    rows = std::min(rows, variables);
    const bool has_influences =
        risk_.loss.traits.couples_rows() && summary_.cov != "model" && !summary_.cov.empty();
    const double influences = has_influences ? 3 * double(risk_.n()) : 0;
    return InverseCosts(local_->risk).bytes + 8 * rows * (2 * variables + rows + influences);
  }
  // What a laptop can spare, or for a larger X as much again.
  double room() const { return std::max(2e9, risk_.X.shape().bytes()); }

  void require_room(bool is_limited) const {
    const double needed = bytes_needed(double(rows_.size()));
    if (needed <= room()) return;
    const bool could_fit = bytes_needed(1) <= room();
    refuse(
        "standard errors for ", rows_.size(), " of this model's coefficients would take ",
        std::ceil(needed / 1e8) / 10, " GB, and the limit is ", std::floor(room() / 1e8) / 10,
        " GB. ", is_limited && could_fit ? "Name fewer columns" : "Name the columns of interest",
        " with only=", could_fit ? "" : ", which helps where one factor has most of the columns");
  }

  // Where the Hessian serves only the bounds, they are not worth a long wait.
  bool is_affordable() {
    constexpr double patience = 2e10;  // of work
    const bool is_cheap = !local_->is_too_wide() && InverseCosts(local_->risk).work < patience &&
                          bytes_needed(double(rows_.size())) <= room();
    if (!is_cheap) note("Too many coefficients may be non-zero for the Hessian to bound them.");
    return is_cheap;
  }

  void report_coefficients() {
    Model reported = model_;
    references_ = rows_without_a_level(problem_);
    subtract_first_class(reported.rows(), references_);
    summary_.coef = reported.all()(rows_);
    if (!references_.empty())
      note("Coefficients without a penalty are differences from those of the first class.");
    if (risk_.k() > 1 && !risk_.loss.traits.couples_outputs && family_)
      note("The likelihood takes the outputs as independent.");
  }

  bool is_reference(Index variable) const {
    return variable % risk_.k() == 0 &&
           std::ranges::binary_search(references_, variable / risk_.k());
  }

  // What needs no Hessian: the zeros that screening finds, and the curvature of a ridge.
  void prove_by_the_penalty() {
    const LossTraits& loss = risk_.loss.traits;
    const double gap = summary_.gap;
    Mask zero = settled_ && model_.all() == 0;
    // The likelihoods whose curvature has no bound are those with a log link.
    if (selects_ && loss.smooth && (loss.curvature_bound < infinity || family_) && gap < infinity &&
        problem_.penalty.has_blocks() && risk_.X.shape().has_exact_moments()) {
      const Mask found = proven_zeros(problem_, derivatives_, gap);
      zero.head(found.size()) = zero.head(found.size()) || found;
    }
    settled_ = settled_ || (zero && model_.all() == 0);
    summary_.proven_zero = zero(rows_);
    summary_.error_bound = Vector::NullaryExpr(std::ssize(rows_), [&](Index row) {
      const Index e = rows_[row];
      if (settled_[e] || is_reference(e)) return 0.0;
      if (zero[e]) return std::abs(model_.all()[e]);
      const double ridge = e < risk_.p() * risk_.k() ? terms_.l2[e / risk_.k()] : 0;
      return ridge > 0 ? bound_margin * std::sqrt(2 * gap / ridge) : infinity;
    });
  }

  // Factors the Hessian of the rows that are not separated, and names what it does not determine.
  void factor(const Certificate& proof) {
    const Indices free = problem_.penalty.free_directions(risk_.p()).features;
    const SeparatingColumns separating(risk_, free, terms_.lower, terms_.upper);
    bool has_dropped = false;
    if (risk_.loss.traits.has_asymptote && !free.empty()) {
      Model pushed = model_;
      separating.push(pushed);
      has_dropped = drop_separated_rows(risk_, pushed, derivatives_);
      if (risk_.loss.traits.classifies() && proof.is_at_floor) {  // every row is separated
        derivatives_.slopes.setZero();
        derivatives_.curvature.setZero();
        has_dropped = true;
      }
    }
    inverse_ = local_->inverse(derivatives_);
    rank_ = inverse_->rank;
    if (!inverse_->is_exact) note("Some columns depend on each other almost, if not exactly.");
    const Mask undetermined = summary_.aliased = local_->undetermined(*inverse_);
    if (has_dropped && undetermined.any()) {
      const auto of_all = local_->inverse(derivatives_at(risk_, zeros(risk_.n(), risk_.k())));
      rank_ = of_all->rank;
      summary_.separated = undetermined && !local_->undetermined(*of_all);
      for (const Index j : separating.features()) {
        summary_.separated.segment(j * risk_.k(), risk_.k()) =
            undetermined.segment(j * risk_.k(), risk_.k());
      }
      summary_.aliased = undetermined && !summary_.separated;
    }
    for (Index row = 0; row < std::ssize(rows_); ++row) {
      const Index e = rows_[row];
      if (settled_[e] || is_reference(e) || undetermined[e]) continue;
      estimable_rows_.push_back(std::int32_t(row));
      estimable_.push_back(std::int32_t(e));
    }
    bread_ = local_->columns(*inverse_, estimable_);
  }

  void prove_by_the_hessian() {
    const double share = KeptCurvature(local_->risk, at_.scores, derivatives_.curvature, *inverse_)
                             .share(summary_.gap);
    if (!(share > 0) && bread_.cols() > 0) {
      note(
          "The Hessian gives no error bounds: the gap is too large for that, or some columns "
          "nearly separate the rows. A smaller tol may help.");
    }
    if (!(share > 0)) return;
    for (Index t = 0; t < bread_.cols(); ++t) {
      const double square = 2 * summary_.gap * bread_(local_->place(estimable_[t]), t) / share;
      double& bound = summary_.error_bound[estimable_rows_[t]];
      bound = std::min(bound, bound_margin * std::sqrt(square));
    }
  }

  // A lasso has as many degrees of freedom as non-zeros (Zou, Hastie and Tibshirani 2007).
  void count_parameters() {
    const bool is_coupled = risk_.loss.traits.couples_outputs;
    const auto intercepts = double(has_intercept() ? risk_.k() - Index(is_coupled) : 0);
    if (!summary_.cov.empty()) {
      parameters_ = double(rank_);
    } else if (selects_ && problem_.penalty.is_separable()) {
      parameters_ = double((flat(model_.coef()) != 0).count()) + intercepts;
    }
    summary_.df_model = parameters_ - intercepts;
    summary_.df_residual =
        double(summary_.observations) - parameters_ / double(is_coupled ? 1 : risk_.k());
  }

  void fit_likelihood() {
    const double twice = 2 * risk_.samples.total_weight();
    const RowVector deviance = twice * excess_by_output(risk_, at_);
    summary_.deviance = deviance.sum();
    summary_.null_deviance = twice * given_.baseline().excess.sum();
    expected_ = expected_curvature(risk_, *family_, at_.scores, derivatives_.curvature);
    if (!family_->has_dispersion) {
      summary_.dispersion.setOnes();
    } else if (summary_.df_residual > 0) {
      summary_.dispersion =
          pearson_statistic(risk_, derivatives_.slopes, expected_) / summary_.df_residual;
    }
    // Least squares reports its likelihood at the variance that maximises it.
    const auto n = double(summary_.observations);
    summary_.log_likelihood =
        log_likelihood(risk_, *family_, given_.options, deviance,
                       risk_.loss.traits.quadratic ? RowVector(deviance / n) : summary_.dispersion);
    summary_.aic = 2 * parameters_ - 2 * summary_.log_likelihood;
    // Censored rows add little information (Volinsky and Raftery 2000).
    const auto* partial = risk_.samples.likelihood();
    summary_.bic = std::log(partial ? double(partial->sets.events.size()) : n) * parameters_ -
                   2 * summary_.log_likelihood;
  }

  void estimate_errors() {
    const bool is_from_model = summary_.cov == "model";
    if (!(summary_.df_residual > 0) && (!is_from_model || family_->has_dispersion))
      return note("There are no more rows than coefficients, so there are no standard errors.");
    if (local_->has_ridge()) {
      note(
          "The standard errors come from the penalised Hessian, and ignore the ridge's bias. "
          "Without a penalty they are the classical ones.");
    }
    Matrix& covariance = summary_.covariance;
    covariance = is_from_model ? model_covariance() : robust_covariance();
    for (Index t = 0; t < covariance.rows(); ++t) {
      covariance.col(t).head(t) = covariance.row(t).head(t).transpose();
      summary_.std_error[estimable_rows_[t]] = std::sqrt(std::max(covariance(t, t), 0.0));
    }
    if (risk_.loss.traits.quadratic)
      summary_.df_test = clusters_.count() ? double(clusters_.count() - 1) : summary_.df_residual;
  }

  Matrix model_covariance() {
    if (family_->link != Family::Link::canonical) {
      inverse_.reset();
      bread_ = local_->columns(*local_->inverse({derivatives_.slopes, expected_}), estimable_);
    }
    Matrix covariance(bread_.cols(), bread_.cols());
    for (Index t = 0; t < bread_.cols(); ++t) {
      const double dispersion = summary_.dispersion[estimable_[t] % risk_.k()];
      covariance.row(t) =
          dispersion / risk_.samples.total_weight() * bread_.row(local_->place(estimable_[t]));
    }
    return covariance;
  }

  // With the corrections for few rows that Stata makes.
  Matrix robust_covariance() const {
    const auto n = double(summary_.observations);
    const auto groups = double(clusters_.count());
    Matrix covariance =
        derivatives_.hazards
            ? survival_sandwich(local_->risk, *derivatives_.hazards, bread_, clusters_)
            : sandwich(local_->risk, derivatives_.slopes, bread_, clusters_);
    if (groups > 0) {
      covariance *= groups / (groups - 1) * (n - 1) / summary_.df_residual;
    } else if (risk_.loss.traits.smooth) {
      covariance *= n / summary_.df_residual;
    }
    return covariance;
  }

  const ValidatedProblem& given_;
  const Risk& risk_;
  const Problem problem_;
  const Terms& terms_;
  const Family* family_;
  const Model& model_;
  const Clusters clusters_;
  Summary summary_;
  Indices rows_;  // the variable in each row of the table
  Mask settled_;  // the variables that are known to be at their optimum
  bool selects_ = false;
  Indices references_;
  Evaluation at_;
  Derivatives derivatives_;
  Matrix expected_;
  std::optional<LocalModel> local_;
  std::unique_ptr<InverseHessian> inverse_;
  Index rank_ = 0;
  double parameters_ = NAN;
  Indices estimable_rows_;
  Indices estimable_;  // their variables
  Matrix bread_;       // the inverse's columns for those
};

}  // namespace fenchel::detail
