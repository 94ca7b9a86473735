// The views, sums, losses, penalties and Cholesky, each alone.
#include <Eigen/Cholesky>
#include <Eigen/SparseCore>
#include <atomic>
#include <functional>
#include <map>

#include "../examples/cpp/custom/max_norm.hpp"
#include "../examples/cpp/custom/pseudo_huber.hpp"
#include "check.hpp"
#include "fenchel/core/cholesky.hpp"
#include "fenchel/losses/table.hpp"
#include "fenchel/matrix/local/views.hpp"
#include "fenchel/penalties/table.hpp"
#include "fenchel/risk/risk.hpp"

namespace test_parts {

using namespace fenchel;
using namespace fenchel::detail;
using test::gaussian;
using test::near;

void check_products(const Design& X, const Matrix& expected) {
  for (const Index k : {1, 2, 5, 11}) {
    for (const int threads : {1, 3}) {
      const Matrix w = gaussian(X.cols(), k);
      const Matrix u = gaussian(X.rows(), k);
      Matrix scores(X.rows(), k);
      Matrix adjoint(X.cols(), k);
      const auto swap_for_u = [&](Range rows, View block, Index) {
        rows_of(scores, rows) = block;
        block = rows_of(u, rows);
      };
      X.pass(Context(threads), {k, w.data(), adjoint.data(), swap_for_u});
      CHECK(near(scores, expected * w));
      CHECK(near(adjoint, expected.transpose() * u));
    }
  }
}

template <class T, class I, int Major>
void check_sparse(const Matrix& values, Order order) {
  const Eigen::SparseMatrix<T, Major, I> S = values.cast<T>().sparseView();
  check_products(Sparse(S.valuePtr(), S.innerIndexPtr(), S.outerIndexPtr(), S.nonZeros(), S.rows(),
                        S.cols(), order),
                 values);
}

template <class T, int Major>
void check_layouts(const Matrix& values) {
  const Order order = Major == Eigen::RowMajor ? Order::rows : Order::columns;
  const Eigen::Matrix<T, -1, -1, Major> D = values.cast<T>();
  check_products(Dense(D.data(), D.rows(), D.cols(), order), values);
  check_products(Dense(D.data(), D.rows() - 1, D.cols() - 1, order, D.outerStride()),
                 values.topLeftCorner(D.rows() - 1, D.cols() - 1));
  check_sparse<T, std::int32_t, Major>(values, order);
  check_sparse<T, std::int64_t, Major>(values, order);
}

void every_layout_multiplies_as_eigen_does() {
  for (const auto& [n, p] : {std::pair{2, 2}, {37, 13}, {2501, 43}, {19, 2600}}) {
    test::subject = std::to_string(n) + " x " + std::to_string(p);
    const Matrix values = gaussian(n, p).unaryExpr(
        [](double x) { return x > -0.3 ? std::round(1024 * x) / 1024 : 0; });
    check_layouts<float, Eigen::RowMajor>(values);
    check_layouts<float, Eigen::ColMajor>(values);
    check_layouts<double, Eigen::RowMajor>(values);
    check_layouts<double, Eigen::ColMajor>(values);
  }
}

// The large terms cancel, and beside them even an 80-bit sum has no room for the small ones.
void sums_over_blocks_lose_no_digits() {
  constexpr Index n = 1 << 17;
  constexpr double large = 0x1p80;
  const Matrix column = Matrix::Zero(n, 1);
  const Dense X(column.data(), n, 1);
  const Vector y = Vector::Zero(n);
  const auto loss = find_by_name(loss_table, "loss", "square").make({});
  const Samples samples(*loss, X, y, {}, {});
  std::atomic<Index> small;
  const auto visit = [&](Range rows, ConstView, View block) {
    CHECK(rows.size() < n / 3);
    if (rows.begin > 0 && rows.end < n) small += rows.size();
    block.setZero();
    block(0, 0) = rows.begin == 0 ? large : rows.end == n ? -large : double(rows.size());
    return block(0, 0);
  };
  for (const int threads : {1, 3}) {
    const Context context(threads);
    const Risk risk(context, X, samples, true);
    small = 0;
    Model adjoint;
    const double passed = risk.pass(nullptr, &adjoint, visit);
    CHECK(passed == double(small) && adjoint.intercept()[0] == passed / n);
    small = 0;
    const double walked = risk.for_samples(visit);
    CHECK(walked == double(small));
    CHECK(risk.for_samples([](Range, ConstView, View) { return infinity; }) == infinity);
  }
}

using Formula = std::function<double(const RowVector& y, const RowVector& z)>;

Formula summed(double (*one)(double y, double z)) {
  return [one](const RowVector& y, const RowVector& z) { return y.binaryExpr(z, one).sum(); };
}

double squared_hinge(double y, double z) { return std::pow(std::max(0.0, 1 - y * z), 2) / 2; }

// At u, the slope at some other point, loss(z) + conjugate(u) - u z is the Bregman divergence.
void check_loss(const Loss& loss, const Formula& formula) {
  for (int trial = 0; trial < 200; ++trial) {
    Matrix y = gaussian(1, 3);
    if (loss.traits.target == Target::count) y = (3 * y).array().abs().floor();
    if (loss.traits.target == Target::positive) y = y.array().exp();
    if (loss.traits.target == Target::proportion) y = y.array().abs().min(1.0) * (trial % 5 > 0);
    if (loss.traits.classifies()) y.setConstant(-1)(trial % 3) = 1;
    const Matrix z = 2 * gaussian(1, 3);
    const Matrix elsewhere = 2 * gaussian(1, 3);
    Matrix excess(1, 3), u(1, 3), terms(1, 3);
    loss.evaluate(read(y), read(elsewhere), view(excess), view(u));
    const double floor = y.unaryExpr([&](double target) { return loss.floor(target); }).sum();
    CHECK(near(excess.sum() + floor, formula(y, elsewhere)));

    loss.fenchel_young(read(y), read(elsewhere), read(u), view(terms));
    CHECK(near(terms.sum(), 0));
    loss.fenchel_young(read(y), read(z), read(u), view(terms));
    CHECK(near(terms.sum(),
               formula(y, z) - formula(y, elsewhere) - u.cwiseProduct(z - elsewhere).sum(), 1e-11));

    const Matrix nudge = 1e-6 * gaussian(1, 3);
    const double rise = (formula(y, elsewhere + nudge) - formula(y, elsewhere - nudge)) / 2;
    CHECK(near(1e6 * u.cwiseProduct(nudge).sum(), 1e6 * rise, 1e-6));

    if (!loss.traits.smooth) continue;
    Matrix ahead(1, 3), behind(1, 3), change = nudge;
    loss.evaluate(read(y), read(Matrix(elsewhere + nudge)), view(excess), view(ahead));
    loss.evaluate(read(y), read(Matrix(elsewhere - nudge)), view(excess), view(behind));
    loss.apply_curvature(read(y), read(u), view(change));
    for (Index c = 0; c < 3; ++c) CHECK(near(1e6 * change(c), 5e5 * (ahead(c) - behind(c)), 1e-6));
  }
}

void losses_match_their_formulas() {
  const std::map<std::string_view, Formula> formulas{
      {"square", summed([](double y, double z) { return (y - z) * (y - z) / 2; })},
      {"logistic", summed([](double y, double z) { return std::log1p(std::exp(-y * z)); })},
      {"sqhinge", summed(squared_hinge)},
      {"sq-hinge", summed(squared_hinge)},
      {"safe-logistic",
       summed([](double y, double z) { return y * z <= 1 ? std::exp(y * z - 1) - y * z : 0; })},
      {"hinge", summed([](double y, double z) { return std::max(0.0, 1 - y * z); })},
      {"absolute", summed([](double y, double z) { return std::abs(y - z); })},
      {"quantile", summed([](double y, double z) { return std::abs(y - z) / 2; })},
      {"huber", summed([](double y, double z) {
         return std::abs(y - z) <= 1 ? (y - z) * (y - z) / 2 : std::abs(y - z) - 0.5;
       })},
      {"gamma", summed([](double y, double z) { return y * std::exp(-z) + z; })},
      {"poisson", summed([](double y, double z) { return std::exp(z) - y * z; })},
      {"tweedie", summed([](double y, double z) {
         return y * std::exp(-0.3 * z) / 0.3 + std::exp(0.7 * z) / 0.7;
       })},
      {"negative-binomial",
       summed([](double y, double z) { return (y + 2.5) * std::log(2.5 + std::exp(z)) - y * z; })},
      {"binomial", summed([](double y, double z) { return std::log1p(std::exp(z)) - y * z; })},
      {"probit",
       summed([](double y, double z) { return -std::log(std::erfc(-y * z / std::sqrt(2)) / 2); })},
      {"epsilon-insensitive",
       summed([](double y, double z) { return std::max(0.0, std::abs(y - z) - 1); })},
      {"squared-epsilon-insensitive",
       summed([](double y, double z) { return squared_hinge(-1, std::abs(y - z) - 2); })},
      {"multiclass-logistic", [](const RowVector& y, const RowVector& z) {
         return std::log(z.array().exp().sum()) - (y.array() > 0).select(z, 0).sum();
       }}};
  const std::map<std::string_view, double> parameters{
      {"", 0}, {"quantile", 0.5}, {"delta", 1}, {"power", 1.3}, {"theta", 2.5}, {"epsilon", 1}};
  for (const LossEntry& entry : loss_table) {
    if (entry.name == std::string_view("cox")) continue;  // it is no sum over rows
    test::subject = entry.name;
    check_loss(*entry.make(parameters.at(entry.parameter)), formulas.at(entry.name));
  }
  test::subject = "pseudo-Huber";
  check_loss(PseudoHuber(), summed([](double y, double z) { return std::hypot(1, y - z) - 1; }));
}

// No feasible point does better than the argmin t, and C - curvature t is a subgradient there.
void check_argmin(const Penalty& penalty, Index p, Index k) {
  for (int trial = 0; trial < 20; ++trial) {
    const Vector curvature =
        trial % 2 == 0 ? Vector(Vector::Constant(p, 0.7)) : Vector(gaussian(p, 1).array().exp());
    const Matrix linear = gaussian(p, k);
    const auto objective = [&](const Matrix& t) {
      return penalty.value(read(t)) +
             (curvature.asDiagonal() * t / 2 - linear).cwiseProduct(t).sum();
    };
    Matrix best = linear;
    penalty.argmin(view(best), PerItem(curvature));
    for (int probe = 0; probe < 100; ++probe) {
      Matrix rival = best + std::pow(0.1, probe % 5) * gaussian(p, k);
      penalty.make_feasible(view(rival));
      CHECK(objective(best) <= objective(rival) + 1e-13);
    }
    const Matrix slope = linear - curvature.asDiagonal() * best;
    CHECK(penalty.gauge(read(slope), false) <= 1 + 1e-10);
    CHECK(near(penalty.fenchel_young(read(best), read(slope), 1), 0, 1e-10));
  }
}

void each_penalty_finds_its_argmin() {
  for (const PenaltyEntry& entry : penalty_table) {
    for (const Index k : {1, 3}) {
      for (const double extra : {0.0, 0.2}) {
        for (const double lower : {-infinity, 0.0}) {
          test::subject = entry.name;
          PenaltyShape shape;
          shape.outputs = k;
          shape.lower = lower;
          shape.groups = {{0, 3}, {1}, {2, 4, 5, 6}};
          check_argmin(*entry.make(shape, {0.6, extra, extra}), 7, k);
        }
      }
    }
  }
  test::subject = "max-norm";
  check_argmin(MaxNorm(0.6), 7, 3);
}

// Steps whose residuals are the subgradients of the variation are the argmin. Every tenth curvature
// is so large that the others vanish from any sum of doubles that it passes through.
void total_variation_keeps_small_curvatures_beside_large_ones() {
  constexpr Index size = 400;
  constexpr double weight = 0.5;
  const Vector noise = gaussian(size, 1);
  const auto curvature = [&](Index j) { return j % 10 == 0 ? 1e13 : std::exp(noise[j]); };
  Vector expected = gaussian(size, 1);
  for (Index j = 1; j < size; ++j) {
    if (j % 4 != 0) expected[j] = expected[j - 1];
  }
  Vector linear(size);
  double pull = 0;
  for (Index j = 0; j < size; ++j) {
    const double rise = j + 1 < size ? expected[j + 1] - expected[j] : 0;
    const double next = rise == 0 ? 0 : std::copysign(weight, rise);
    linear[j] = curvature(j) * expected[j] + pull - next;
    pull = next;
  }
  TotalVariation(size, weight, 0).solve(linear.data(), curvature);
  CHECK((linear - expected).cwiseAbs().maxCoeff() < 1e-13);
}

void a_blas_without_floats_gives_their_outer_products() {
  for (const auto& [n, k] : {std::pair{1, 1}, {128, 3}, {301, 17}}) {
    const Eigen::MatrixXf a = gaussian(n, k).cast<float>();
    Eigen::MatrixXf expected = gaussian(n, n).cast<float>();
    Eigen::MatrixXf sum = expected;
    blas::syrk(n, k, a.data(), expected.data());
    blas::widened_syrk(n, k, a.data(), sum.data());
    CHECK((sum - expected).cwiseAbs().maxCoeff() < 1e-4);
  }
}

void cholesky_solves_as_eigen_does_at_any_scale() {
  for (const auto& [n, k] : {std::pair{1, 1}, {50, 1}, {300, 4}}) {
    const Matrix tall = gaussian(2 * n, n);
    const Symmetric a = tall.transpose() * tall;
    const Matrix b = gaussian(n, k);
    const Vector scale = (10 * gaussian(n, 1)).array().exp();
    Matrix x = scale.asDiagonal() * b;
    Cholesky(Context(2), scale.asDiagonal() * a * scale.asDiagonal(), 0).solve(view(x));
    CHECK(near(scale.asDiagonal() * x, a.llt().solve(b), 1e-10));
  }
}

void cholesky_survives_a_singular_matrix() {
  Matrix wide = gaussian(5, 12);
  wide.col(3).setZero();
  const Symmetric a = wide.transpose() * wide;
  const Matrix b = a * gaussian(12, 1);
  Matrix x = b;
  Cholesky(Context(1), a, 0).solve(view(x));
  CHECK(near(a * x, b, 1e-8));
  CHECK(x(3) == 0);
}

const test::Suite suite("parts",
                        {TEST(every_layout_multiplies_as_eigen_does),
                         TEST(sums_over_blocks_lose_no_digits), TEST(losses_match_their_formulas),
                         TEST(each_penalty_finds_its_argmin),
                         TEST(total_variation_keeps_small_curvatures_beside_large_ones),
                         TEST(a_blas_without_floats_gives_their_outer_products),
                         TEST(cholesky_solves_as_eigen_does_at_any_scale),
                         TEST(cholesky_survives_a_singular_matrix)});

}  // namespace test_parts
