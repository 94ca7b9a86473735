// The methods by name.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "fenchel/core/limits.hpp"
#include "fenchel/optimize/conjugate_gradient.hpp"
#include "fenchel/optimize/descent.hpp"
#include "fenchel/optimize/subgradient.hpp"

namespace fenchel::optimize {

struct MethodEntry {
  std::string_view name;
  std::unique_ptr<Method> (*make)(Oracle&, const Point& start);
  bool takes_penalty = true;
  bool needs_smoothness = true;
};

template <class Kind, auto... Arguments>
std::unique_ptr<Method> make_method(Oracle& oracle, const Point& start) {
  return std::make_unique<Kind>(oracle, start, Arguments...);
}

inline constexpr std::array method_table{
    MethodEntry{"gradient", make_method<Descent, false>},
    MethodEntry{"accelerated", make_method<Descent, true>},
    MethodEntry{"conjugate-gradient", make_method<ConjugateGradient>, false},
    MethodEntry{"subgradient", make_method<Subgradient>, true, false},
};

inline const MethodEntry& check(const Settings& settings) {
  const MethodEntry& entry = find_by_name(method_table, "method", settings.method);
  require(entry.takes_penalty || !settings.penalty, "prox is set, but method '", entry.name,
          "' does not use it");
  if (const auto guess = settings.lipschitz) {
    require(entry.needs_smoothness, "lipschitz is set, but method '", entry.name,
            "' does not use it");
    require(*guess > 0 && *guess < infinity, "lipschitz must be positive and finite, but it is ",
            *guess);
  }
  require_tolerance(settings.tol);
  require(settings.precision > 0 && settings.precision < 1,
          "precision must lie strictly between 0 and 1, but it is ", settings.precision);
  require(settings.max_iter > 0, "max_iter must be positive, but it is ", settings.max_iter);
  return entry;
}

// Minimises function(x) + penalty(x). An exception in either passes through.
inline Minimum minimize(const Function& function, ConstView x0, const Settings& settings = {}) {
  const MethodEntry& entry = check(settings);
  Oracle oracle(function, settings);
  const auto method = entry.make(oracle, oracle.start(x0));
  Minimum result;
  result.ending = iterate(*method, oracle, result.iterations);
  result.residual = method->residual(true);
  result.lipschitz = method->lipschitz();
  result.x = method->point().x.coef();
  result.gradient = method->point().gradient.coef();
  result.value = oracle.total(method->point());
  result.add_calls(oracle.calls);
  return result;
}

}  // namespace fenchel::optimize
