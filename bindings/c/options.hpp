// The options of a C caller, set one name at a time.
#pragma once

#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "../shared/names.hpp"

namespace fenchel::c {

// The functions that read an option: all of them, or those that it names.
inline constexpr std::string_view any_function;

class NamedOptions {
 public:
  Options common;
  PathOptions grid;
  Values coef;
  Values intercept;
  std::string method = "tight";
  SummaryOptions summary;
  Values only;

  // Value is a double, a string or Values.
  template <class Value>
  void set(const std::string& name, const Value& value) {
    constexpr std::string_view prefix = "solver_options.";
    if (name.starts_with(prefix)) {
      double number = 0;
      assign(name, number, value);
      common.solver_options[name.substr(prefix.size())] = number;
      return;
    }
    std::vector<Known> known;
    const auto offer = [&](const char* field_name, auto& field, std::string_view function) {
      known.push_back({field_name, function});
      if (name == field_name) assign(name, field, value);
    };
    bindings::for_each_field(common,
                             [&](auto label, auto& field) { offer(label, field, any_function); });
    offer("lambds", grid.lambds, "path");
    offer("n_lambdas", grid.n_lambdas, "path");
    offer("lambda_min_ratio", grid.lambda_min_ratio, "path");
    offer("lambd2_ratio", grid.lambd2_ratio, "path");
    offer("lambd3_ratio", grid.lambd3_ratio, "path");
    offer("coef", coef, "certify or summarize");
    offer("intercept", intercept, "certify or summarize");
    offer("method", method, "certify");
    offer("cov", summary.cov, "summarize");
    offer("clusters", summary.clusters, "summarize");
    offer("only", only, "summarize");
    given_[name] = find_by_name(known, "option", name).function;
  }

  bool has(const std::string& name) const { return given_.contains(name); }

  void require_all_read_by(std::string_view function) const {
    for (const auto& [name, reader] : given_) {
      require(reader == any_function || reader.find(function) != std::string_view::npos, name,
              " is set, but only ", reader, " uses it");
    }
  }

 private:
  struct Known {
    std::string_view name;
    std::string_view function;
  };

  template <class Field>
  static constexpr bool is_array =
      std::is_same_v<Field, Values> || std::is_same_v<Field, std::vector<double>>;

  template <class Field, class Value>
  static void assign(const std::string& name, Field& field, const Value& value) {
    if constexpr (std::is_same_v<Value, double> && std::is_integral_v<Field>) {
      // Up to 2^53, a double holds every whole number.
      const double most = std::min(double(std::numeric_limits<Field>::max()), 0x1p53);
      require(value >= 0 && value <= most && value == std::floor(value), name,
              " must be a whole number from 0 to ", most, ", but it is ", value);
      field = static_cast<Field>(value);
    } else if constexpr (std::is_same_v<Field, Value> ||
                         (std::is_same_v<Value, double> &&
                          std::is_same_v<Field, std::optional<double>>)) {
      field = value;
    } else if constexpr (std::is_same_v<Value, Values> && is_array<Field>) {
      require(!value.values.empty(), name, " is empty");
      field.assign(value.values.begin(), value.values.end());
    } else if constexpr (std::is_same_v<Field, decltype(Options::solver_options)>) {
      refuse(name, " are set one by one, under names such as 'solver_options.memory'");
    } else {
      refuse(name, " must be ",
             is_array<Field>                      ? "an array"
             : std::is_same_v<Field, std::string> ? "text"
                                                  : "one number");
    }
  }

  std::map<std::string, std::string_view> given_;
};

}  // namespace fenchel::c
