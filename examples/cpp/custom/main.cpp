// Fits a loss and a penalty that the library does not have, on data in plain arrays.
#include <cstdio>
#include <fenchel/fenchel.hpp>
#include <memory>
#include <vector>

#include "max_norm.hpp"
#include "pseudo_huber.hpp"

int main() try {
  const std::vector<float> values{1, 2, 0, 1, 3, 1, 2, 2, 4, 0, 1, 5};
  const fenchel::Dense X(values.data(), 6, 2);
  const std::vector<double> y{3.1, 0.9, 4.2, 3.8, 40, 6.1};  // one is an outlier

  const PseudoHuber loss;
  fenchel::Options options;
  options.custom_loss = &loss;
  options.custom_penalty = [](double lambd) { return std::make_unique<MaxNorm>(lambd); };
  options.lambd = 0.1;
  const fenchel::Result result = fenchel::solve(X, y, options);

  std::printf("objective %.10f, gap %.1e\n", result.objective, result.gap);
  return result.converged() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
