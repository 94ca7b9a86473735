// Takes out of a problem the columns whose coefficients are held at 0, and puts them back into its
// result. They are those with an infinite penalty factor and, in a factor without a penalty, the
// reference level and the levels that no row has.
#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/fit/diagnosis.hpp"
#include "fenchel/fit/input_checks.hpp"
#include "fenchel/fit/penalty_family.hpp"

namespace fenchel::detail {

class HeldColumns : public Interface {
 public:
  // A level is held only where `coef`, if that is given, is zero already.
  HeldColumns(const Design& X, const Options& given, const Values& coef = {})
      : options(checked(X, given)), all_(X), unpenalised_(unpenalised_factors()) {
    const auto factor = given.penalty_factor.values;
    if (unpenalised_.empty() && std::ranges::count(factor, infinity) == 0) return;
    check_penalty();
    is_held_.resize(X.cols());
    for (Index j = 0; j < std::ssize(factor); ++j) is_held_[j] = factor[j] == infinity;
    const Context context(given.n_threads, given.interrupted);
    const Vector rows = count_rows(context);
    // Without an intercept, the first such factor takes its place. Cox's baseline is one.
    const bool has_baseline = !given.custom_loss && make_loss(given)->traits.couples_rows();
    for (bool needs_one = given.fit_intercept || has_baseline; const Field& field : unpenalised_)
      hold_levels(field.columns, rows, std::exchange(needs_one, true), coef);
    for (std::int32_t j = 0; j < X.cols(); ++j) {
      if (!is_held_[j]) kept_.push_back(j);
    }
    require(!kept_.empty(), "no column is left to fit: each has an infinite penalty_factor, or is ",
            "the only level of a factor");
    if (std::ssize(kept_) == X.cols()) return;
    rest_ = X.select_columns(context, kept_, 0, 1);
    reduce_options();
  }

  const Design& X() const { return rest_ ? *rest_ : all_; }

  // The rows of an array that belong to the columns that are left.
  Values reduced(const char* name, const Values& array) {
    if (!rest_ || !array.given()) return array;
    require(array.rows() == all_.cols(), name, " is for ", array.rows(),
            " features, but the problem has ", all_.cols());
    return arrays_.emplace_back(array.block({0, array.rows()})(kept_, Eigen::all));
  }
  bool is_respected_by(const Values& coef) const {
    for (Index j = 0; j < std::ssize(is_held_); ++j) {
      if (is_held_[j] && !is_zero(coef, j)) return false;
    }
    return true;
  }

  // Where a column that is left stands in the caller's X.
  Index column(Index j) const { return rest_ ? kept_[j] : j; }
  Model restored(Model model) const {
    if (!rest_) return model;
    Model whole(all_.cols(), model.outputs());
    model.scatter_to(whole, kept_);
    return whole;
  }
  // All of a result but its model.
  void restore_report(Result& result) const {
    for (const Field& field : unpenalised_)
      result.unpenalised_factors.push_back(std::int32_t(field.columns.begin));
    if (!rest_) return;
    for (auto& j : result.separated) j = kept_[j];
    for (auto& j : result.collinear) j = kept_[j];
    put_in_words(result, options, !result.notice.empty());
    if (result.units.size() > 0) {
      const Vector units = std::exchange(result.units, Vector::Ones(all_.cols()));
      result.units(kept_) = units;
    }
    result.references = references_;
    result.unseen = unseen_;
  }

  Options options;

 private:
  static bool is_zero(const Values& coef, Index j) {
    return j >= coef.rows() || coef.block({j, j + 1}).isZero(0);
  }

  std::vector<Field> unpenalised_factors() const {
    const PenaltyEntry& entry = PenaltyFamily::entry_for(options);
    const bool is_off = entry.strengths == 0 || (options.lambd == 0 && options.lambd2 == 0 &&
                                                 options.lambd3 == 0 && !entry.is_constraint);
    const auto factor = options.penalty_factor.values;
    std::vector<Field> fields = all_.fields();
    std::erase_if(fields, [&](const Field& field) {
      if (!field.is_factor || is_off) return !field.is_factor;
      if (std::ssize(factor) != all_.cols()) return true;
      const auto own = factor.subspan(field.columns.begin, field.columns.size());
      const auto zeros = std::ranges::count(own, 0);
      return zeros == 0 || zeros + std::ranges::count(own, infinity) < std::ssize(own);
    });
    return fields;
  }

  // So that an error has the caller's numbers for the columns.
  void check_penalty() {
    const auto factor = options.penalty_factor.values;
    std::vector<double> finite(factor.begin(), factor.end());
    std::ranges::replace(finite, infinity, 1);
    Options all = options;
    if (options.penalty_factor.given()) all.penalty_factor = finite;
    // Under no penalty, an infinite factor can still hold a column.
    if (all.penalty == "none" && std::ranges::count(factor, infinity) > 0) all.penalty = "l2";
    const PenaltyFamily checks(all, all_.cols(), 1, 1, all_.fields());
  }

  // For each level, the rows with weight that have it.
  Vector count_rows(const Context& context) const {
    all_.validate(context);
    const Values& weights = options.sample_weight;
    const bool has_weights = std::ssize(weights.values) == all_.held_rows();
    Vector counts(all_.cols());
    all_.pass(context, {1, nullptr, counts.data(), [&](Range rows, View block, Index) {
                          for (Index i = rows.begin; i < rows.end; ++i)
                            block(i - rows.begin) = !has_weights || weights.values[i] != 0;
                        }});
    if (!counts.allFinite() && all_.lines())
      require_finite_lines(*all_.lines(), {0, all_.shape().lines()});
    return counts;
  }

  // A level that the caller holds serves as the reference.
  void hold_levels(Range levels, const Vector& rows, bool needs_reference, const Values& coef) {
    Indices seen;
    for (auto j = std::int32_t(levels.begin); j < levels.end; ++j) {
      if (rows[j] > 0) {
        seen.push_back(j);
      } else if (!is_held_[j] && is_zero(coef, j)) {
        is_held_[j] = true;
        unseen_.push_back(j);
      }
    }
    if (!needs_reference || seen.empty()) return;
    const auto chosen = std::ranges::find_if(seen, [&](Index j) { return is_held_[j]; });
    const auto reference = chosen == seen.end() ? seen[0] : *chosen;
    if (!is_zero(coef, reference)) return;
    is_held_[reference] = true;
    references_.push_back(reference);
  }

  void reduce_options() {
    for (Index j = 0; j < all_.cols(); ++j) {
      const auto bound = [&](const Values& side) {
        return side.given() ? side.values[side.values.size() == 1 ? 0 : j] : 0;
      };
      require(!is_held_[j] || (bound(options.lower) <= 0 && bound(options.upper) >= 0),
              "bounds exclude 0 for feature ", j,
              ", which is held there as a reference level or by its penalty_factor");
    }
    options.penalty_factor = PenaltyFamily::entry_for(options).strengths == 0
                                 ? Values()
                                 : reduced("penalty_factor", options.penalty_factor);
    options.groups = reduced("groups", options.groups);
    options.init_coef = reduced("init", options.init_coef);
    for (Values* side : {&options.lower, &options.upper}) {
      if (side->values.size() > 1) *side = reduced("bounds", *side);
    }
    if (!options.checkpoint) return;
    options.checkpoint = [this, keep = options.checkpoint](const Model& model, double epochs) {
      keep(restored(model), epochs);
    };
  }

  const Design& all_;
  std::vector<Field> unpenalised_;
  std::vector<bool> is_held_;
  Indices kept_;
  Indices references_;
  Indices unseen_;
  std::unique_ptr<Design> rest_;
  std::list<Matrix> arrays_;
};

}  // namespace fenchel::detail
