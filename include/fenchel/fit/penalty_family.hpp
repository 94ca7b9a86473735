// Checks a caller's penalty arguments once, and then makes that penalty at any strength.
#pragma once

#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <vector>

#include "fenchel/options.hpp"
#include "fenchel/penalties/table.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class PenaltyFamily {
 public:
  PenaltyFamily(const Options& options, const Risk& risk)
      : PenaltyFamily(options, risk.p(), risk.k(), risk.samples.total_weight(), risk.X.fields()) {
    if (options.standardize) {
      require_used("standardize", entry.per_feature);
      require(risk.X.shape().has_exact_moments(),
              "standardize needs the columns' variances, which an operator does not give: scale "
              "the operator, or set penalty_factor");
      const Eigen::ArrayXd variance = risk.moments().variance;
      shape_.unit = PerItem(Vector((variance > 0).select(variance.sqrt(), 1)));
    }
  }

  // For coefficients that belong to no X, and so without `standardize`.
  PenaltyFamily(const Options& options, Index features, Index outputs, double total_weight = 1,
                const std::vector<Field>& fields = {})
      : entry(entry_for(options)), custom_(options.custom_penalty), features_(features) {
    shape_.outputs = outputs;
    if (options.penalty_factor.given()) {
      require_used("penalty_factor", entry.per_feature && entry.strengths > 0);
      require_non_negative("penalty_factor", options.penalty_factor.values);
      shape_.factor = per_feature("penalty_factor", options.penalty_factor);
    }
    options.groups.given() ? read_groups(options.groups) : group_by(fields);
    require_used("bounds", !custom_ || !(options.lower.given() || options.upper.given()));
    read_bounds(options);
    require(options.lambd || !entry.is_constraint, "penalty '", entry.name,
            "' needs a radius: set lambd");
    const double usual = entry.strengths > 0 ? 1 / total_weight : 0;
    given = {options.lambd.value_or(usual), options.lambd2, options.lambd3};
  }

  static const PenaltyEntry& entry_for(const Options& options) {
    static constexpr PenaltyEntry custom{
        .name = "custom", .make = nullptr, .strengths = 1, .per_feature = false};
    return options.custom_penalty ? custom
                                  : find_by_name(penalty_table, "penalty", options.penalty);
  }

  std::unique_ptr<Penalty> make(const Strengths& strengths) const {
    int position = 0;
    for (const auto& [name, value] :
         {std::pair{"lambd", strengths.lambd}, std::pair{"lambd2", strengths.lambd2},
          std::pair{"lambd3", strengths.lambd3}}) {
      require(std::isfinite(value), name, " must be finite, but it is ", fault_of(value));
      require(value >= 0, name, " must not be negative, but it is ", value);
      if (value > 0) require_used(name, position < entry.strengths);
      ++position;
    }
    return custom_ ? custom_(strengths.lambd) : entry.make(shape_, strengths);
  }

  Vector units() const { return shape_.unit.all(features_); }

  const PenaltyEntry& entry;
  Strengths given;

 private:
  void require_used(const char* argument, bool used) const {
    require(used, argument, " is set, but penalty '", entry.name, "' does not use it");
  }

  PerItem per_feature(const char* name, const Values& array) const {
    require(std::ssize(array.values) == features_, name, " has ", array.values.size(),
            " entries, but X has ", features_, " columns");
    return PerItem(Vector(Eigen::Map<const Vector>(array.values.data(), features_)));
  }

  // Each column of a data frame, with the weights of Yuan and Lin (2006).
  void group_by(const std::vector<Field>& fields) {
    if (!entry.needs_groups) return;
    require(!fields.empty(), "penalty '", entry.name, "' needs groups: one label for each feature");
    shape_.weighs_groups_by_size = true;
    for (const Field& field : fields) {
      Indices& members = shape_.groups.emplace_back(field.columns.size());
      std::iota(members.begin(), members.end(), field.columns.begin);
    }
  }

  void read_groups(const Values& labels) {
    require_used("groups", entry.needs_groups);
    require_finite("groups", labels.values);
    const PerItem label = per_feature("groups", labels);
    std::map<double, std::size_t> places;
    for (Index j = 0; j < features_; ++j) {
      const auto [place, is_new] = places.try_emplace(label[j], shape_.groups.size());
      if (is_new) shape_.groups.emplace_back();
      shape_.groups[place->second].push_back(std::int32_t(j));
    }
  }

  void read_bounds(const Options& options) {
    const auto read = [&](const Values& bound, double otherwise) -> PerItem {
      if (!bound.given()) return otherwise;
      for (const double value : bound.values) require(!std::isnan(value), "bounds contains NaN");
      return bound.values.size() == 1 ? bound.values[0] : per_feature("bounds", bound);
    };
    const PerItem& lower = shape_.lower = read(options.lower, -infinity);
    const PerItem& upper = shape_.upper = read(options.upper, infinity);
    for (Index j = 0; j < (lower.is_uniform() && upper.is_uniform() ? 1 : features_); ++j) {
      require(lower[j] <= upper[j] && lower[j] < infinity && upper[j] > -infinity,
              "bounds leave no room for feature ", j, ": lower is ", lower[j], " and upper is ",
              upper[j]);
    }
    const bool is_cone =
        upper.min() == infinity && lower.is_uniform() && (lower[0] == 0 || lower[0] == -infinity);
    require(entry.any_box || is_cone, "penalty '", entry.name,
            "' takes only the bounds (0, inf); any box works with 'none', 'l2', 'l1' and "
            "'elastic-net'");
  }

  std::function<std::unique_ptr<Penalty>(double)> custom_;
  Index features_;
  PenaltyShape shape_;
};

}  // namespace fenchel::detail
