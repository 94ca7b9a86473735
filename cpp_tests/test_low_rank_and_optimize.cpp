// The low-rank model and the optimisers, from C++. Odd sizes try the kernels' edges.
#include <algorithm>
#include <cmath>

#include "check.hpp"
#include "fenchel/low_rank.hpp"
#include "fenchel/matrix/local/views.hpp"
#include "fenchel/optimize.hpp"

namespace test_low_rank_and_optimize {

using namespace fenchel;
using test::gaussian;
using test::near;

Dense<double> design(const Matrix& A) { return {A.data(), A.rows(), A.cols()}; }

void a_diagonal_matrix_is_soft_thresholded() {
  Matrix A = Matrix::Zero(7, 5);
  A.diagonal() << 9, -4, 2, 0.3, 0;
  LowRankOptions options;
  options.rank = 4;
  const LowRankResult fit = fit_low_rank(design(A), options);
  const double optimum = 3 * 0.25 + 0.09 + (8.5 + 3.5 + 1.5);
  CHECK(fit.converged && fit.gap->proven <= 1e-6 * optimum);
  CHECK(fit.objective >= optimum - 1e-12 && fit.objective - optimum <= fit.gap->proven);
}

void every_loss_and_rank_lowers_its_objective_and_embeds() {
  Matrix A = gaussian(71, 2).lazyProduct(gaussian(2, 33)).cwiseSign();
  for (Index e = 0; e < A.size(); e += 4) A(e) = NAN;
  A.row(5).setConstant(NAN);
  LowRankOptions options;
  options.max_iters = 15;
  for (const char* loss : {"square", "absolute", "logistic"}) {
    test::subject = options.loss = loss;
    for (const Index rank : {1, 6, 13, 37}) {
      options.rank = rank;
      options.alpha_y = rank == 6 ? 0.5 : 0;
      const LowRankResult fit = fit_low_rank(design(A), options);
      CHECK(std::is_sorted(fit.history.rbegin(), fit.history.rend()));
      CHECK(fit.objective < 0.9 * fit.history[0]);
      CHECK(fit.gap.has_value() == (rank != 6));
      const Matrix x = embed_rows(design(A), fit.y, options);
      CHECK(x.row(5).isZero() && (x - fit.x).norm() < 0.3 * fit.x.norm());
    }
  }
}

void every_method_finds_the_nearest_point() {
  const Matrix centre = gaussian(5, 2);
  const optimize::Function distance = [&](ConstView x, View* gradient) {
    if (gradient) *gradient = x - centre;
    return (x - centre).squaredNorm() / 2;
  };
  const Matrix start = Matrix::Zero(5, 2);
  const Penalty positive({.lower = 0});
  optimize::Settings settings;
  for (const optimize::MethodEntry& method : optimize::method_table) {
    test::subject = settings.method = method.name;
    settings.penalty = method.takes_penalty ? &positive : nullptr;
    const optimize::Minimum found = optimize::minimize(distance, view(start), settings);
    CHECK(found.ending == optimize::Ending::converged);
    CHECK(near(found.x, centre.cwiseMax(method.takes_penalty ? 0 : -infinity), 1e-3));
  }
}

const test::Suite suite("low_rank_and_optimize",
                        {TEST(a_diagonal_matrix_is_soft_thresholded),
                         TEST(every_loss_and_rank_lowers_its_objective_and_embeds),
                         TEST(every_method_finds_the_nearest_point)});

}  // namespace test_low_rank_and_optimize
