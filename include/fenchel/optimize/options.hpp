// A caller's own function, and what is asked of its minimisation. See docs/optimize.md.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "fenchel/core/types.hpp"
#include "fenchel/penalties/penalty.hpp"

namespace fenchel::optimize {

// Returns the value at x, and fills the gradient if it is given one. Outside its domain, a function
// may return infinity or NaN.
using Function = std::function<double(ConstView x, View* gradient)>;

struct Settings {
  std::string method = "accelerated";
  const Penalty* penalty = nullptr;  // added to the function, and reached through its prox
  std::optional<double> lipschitz;   // a first guess at the gradient's Lipschitz constant
  double tol = 1e-6;
  Index max_iter = 10000;
  double precision = epsilon;  // of the arithmetic in the function

  std::function<bool(ConstView x, double value)> callback;  // after each step; true stops
};

enum class Ending : std::uint8_t { converged, max_iter, stalled, callback };

struct Summary {
  double value = 0;  // with the penalty
  // What `tol` is compared with. It measures stationarity, and bounds nothing.
  double residual = infinity;
  Index iterations = 0;
  Index evaluations = 0;
  Index gradients = 0;
  Ending ending = Ending::max_iter;

  void add_calls(const Summary& part) {
    evaluations += part.evaluations;
    gradients += part.gradients;
  }
};

struct Minimum : Summary {
  Matrix x;
  Matrix gradient;                  // of the function alone
  std::optional<double> lipschitz;  // as the line search last found it
};

}  // namespace fenchel::optimize
