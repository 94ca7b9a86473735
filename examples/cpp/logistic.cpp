// Fits an l2-regularised logistic regression, and prints its certificate.
#include <cstdio>
#include <fenchel/fenchel.hpp>

int main() {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(10000, 50);
  const Eigen::VectorXd noise = Eigen::VectorXd::Random(X.rows());
  const Eigen::VectorXd y = (X.col(0) - X.col(1) + noise).cwiseSign();

  fenchel::Options options;
  options.loss = "logistic";
  options.penalty = "l2";
  options.lambd = 1e-4;
  const fenchel::Result result = fenchel::solve(X, y, options);

  std::printf("objective %.10f, gap %.1e\n", result.objective, result.gap);
  std::printf("w[0] %.3f, intercept %.3f\n", result.model.coef()(0, 0),
              result.model.intercept()[0]);
  return result.converged() ? 0 : 1;
}
