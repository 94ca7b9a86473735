// solve, path, certify and predict, against closed forms and conditions of optimality.
#include <Eigen/Cholesky>
#include <thread>

#include "../examples/cpp/custom/max_norm.hpp"
#include "../examples/cpp/custom/pseudo_huber.hpp"
#include "check.hpp"
#include "fenchel/linear.hpp"

namespace test_fits {

using namespace fenchel;
using namespace fenchel::detail;
using test::gaussian;
using test::near;
using test::throws;

struct Regression {
  static constexpr Index n = 200;
  static constexpr Index p = 8;
  Matrix X =
      gaussian(n, p).unaryExpr([](double x) { return x > -0.5 ? std::round(1024 * x) / 1024 : 0; });
  Vector y = X * gaussian(p, 1) + gaussian(n, 1);

  Vector residuals(ConstView w, double b) const { return (X * w - y).array() + b; }
  double ridge_objective(const Matrix& w, double b, double lambd) const {
    return residuals(read(w), b).squaredNorm() / (2 * n) + lambd / 2 * w.squaredNorm();
  }
  double ridge_optimum(double lambd) const {
    const Eigen::MatrixXd centred = X.rowwise() - X.colwise().mean();
    Eigen::MatrixXd hessian = centred.transpose() * centred;
    hessian.diagonal().array() += n * lambd;
    const Vector w = hessian.llt().solve(centred.transpose() * y);
    return ridge_objective(w, (y - X * w).mean(), lambd);
  }
};

Options with(const char* loss, const char* penalty, std::optional<double> lambd,
             double tol = 1e-6) {
  Options options;
  options.loss = loss;
  options.penalty = penalty;
  options.lambd = lambd;
  options.tol = tol;
  return options;
}

// Replaces y so that an l2 fit of the absolute loss has a known optimum, which it returns: w is
// optimal if lambd w = X' signs / n, where the signs of the residuals add up to 0.
double plant_absolute_optimum(Regression& data, double lambd) {
  const Vector signs = Vector::NullaryExpr(data.n, [](Index i) { return i % 2 == 0 ? 1.0 : -1.0; });
  const Vector sizes = gaussian(data.n, 1).cwiseAbs();
  const Vector w = data.X.transpose() * signs / (data.n * lambd);
  data.y = data.X * w + signs.cwiseProduct(sizes);
  return sizes.mean() + lambd / 2 * w.squaredNorm();
}

void every_solver_bounds_its_error_at_every_check() {
  for (const SolverEntry& entry : solver_table) {
    // The Python tests have a cluster, and the multinomial fit below has classes.
    if ((entry.needs & (needs::cluster | needs::softmax)) != 0) continue;
    Regression data;
    const bool nonsmooth = (entry.needs & (needs::nonsmooth_loss | needs::bounded_slope)) != 0;
    const double optimum =
        nonsmooth ? plant_absolute_optimum(data, 0.05) : data.ridge_optimum(0.05);
    Options options = with(nonsmooth ? "absolute" : "square", "l2", 0.05);
    test::subject = options.solver = entry.name;
    const Result result = solve(data.X, data.y, options);
    CHECK(result.converged() && near(result.objective, optimum, options.tol));
    for (const Progress& at : result.history) CHECK(at.objective - optimum <= at.gap + 1e-15);
  }
}

void eigen_matrices_and_pointers_give_the_same_fit() {
  const Regression data;
  const auto check = [&](const auto& X) {
    const Result result = solve(X, data.y, with("square", "l2", 0.05, 1e-11));
    CHECK(near(result.objective, data.ridge_optimum(0.05), 1e-10));
    CHECK(near(predict(X, result.model) - data.y,
               data.residuals(result.model.coef(), result.model.intercept()[0])));
  };
  Eigen::MatrixXd larger = gaussian(data.n + 3, data.p + 2);
  larger.block(2, 1, data.n, data.p) = data.X;
  const Eigen::MatrixXd transposed = data.X.transpose();
  Eigen::SparseMatrix<double> csc = data.X.sparseView();

  check(Dense(data.X.data(), data.n, data.p));
  check(Eigen::MatrixXf(data.X.cast<float>()));
  check(larger.block(2, 1, data.n, data.p));
  check(transposed.transpose());
  check(csc);
  check(
      Eigen::SparseMatrix<float, Eigen::RowMajor, std::int64_t>(data.X.cast<float>().sparseView()));

  csc.uncompress();
  CHECK(throws("makeCompressed", [&] { solve(csc, data.y); }));
  const Eigen::Map<const Matrix, 0, Eigen::Stride<-1, -1>> alternate(data.X.data(), data.n,
                                                                     data.p / 2, {data.p, 2});
  CHECK(throws("inner stride of 2", [&] { solve(alternate, data.y); }));
}

void a_multinomial_fit_has_no_gradient() {
  const Regression data;
  const Vector labels = data.y.array().round().max(-1.0).min(1.0);
  Options options = with("multiclass-logistic", "l2", 0.01, 1e-12);
  for (const char* solver : {"auto", "softmax-newton"}) {
    test::subject = options.solver = solver;
    const Result result = solve(data.X, labels, options);
    CHECK(result.classes == std::vector<double>{-1, 0, 1});
    Matrix slopes = predict(data.X, result.model).array().exp();
    for (Index i = 0; i < data.n; ++i) {
      slopes.row(i) /= slopes.row(i).sum();
      slopes(i, Index(labels[i] + 1)) -= 1;
    }
    CHECK(near(data.X.transpose() * slopes / data.n, -0.01 * result.model.coef(), 1e-5));
    CHECK(slopes.colwise().mean().norm() < 1e-5);
  }
}

void a_lasso_path_is_optimal_at_each_lambda() {
  const Regression data;
  PathOptions grid;
  grid.n_lambdas = 12;
  const Path fits = path(data.X, data.y, with("square", "l1", {}, 1e-12), grid);
  CHECK(fits.fits.size() == 12 && fits.coef(0).isZero() && !fits.coef(1).isZero());
  for (Index i = 0; i < 12; ++i) {
    const Result& fit = fits.fits[i];
    const Matrix w = fits.coef(i);
    const Matrix moved =
        w - data.X.transpose() * data.residuals(read(w), fit.model.intercept()[0]) / data.n;
    CHECK(near(moved - moved.cwiseMin(fit.lambd).cwiseMax(-fit.lambd), w, 1e-6));
  }
}

void certify_is_true_and_tight() {
  const Regression data;
  const Matrix w = gaussian(data.p, 1);
  const std::array b{0.3};
  const Certificate proof = certify(data.X, data.y, w, b, with("square", "l2", 0.05));
  const double error = data.ridge_objective(w, b[0], 0.05) - data.ridge_optimum(0.05);
  CHECK(error <= proof.gap && proof.gap <= 1.02 * error);
  CHECK(certify(data.X, data.y, w, b, with("square", "l2-ball", w.norm() / 2)).gap == infinity);
}

// At the optimum, minus the gradient has dual norm lambd and is aligned with w.
void a_callers_own_loss_and_penalty_are_solved() {
  const Regression data;
  const PseudoHuber loss;
  Options options;
  options.custom_loss = &loss;
  options.custom_penalty = [](double lambd) { return std::make_unique<MaxNorm>(lambd); };
  options.tol = 1e-10;
  PathOptions grid;
  grid.n_lambdas = 5;
  const Path fits = path(data.X, data.y, options, grid);
  CHECK(fits.coef(0).isZero(1e-6) && !fits.coef(1).isZero(1e-6));
  options.lambd = fits.fits[1].lambd;
  for (const char* solver : {"auto", "fista", "qning-miso", "svrg"}) {
    test::subject = options.solver = solver;
    const Result result = solve(data.X, data.y, options);
    const ConstView w = result.model.coef();
    const Eigen::ArrayXd r = data.residuals(w, result.model.intercept()[0]);
    const Vector pull = -data.X.transpose() * (r / (1 + r.square()).sqrt()).matrix() / data.n;
    CHECK(result.converged() && near(result.objective, fits.fits[1].objective, 1e-9));
    CHECK(near(pull.lpNorm<1>(), result.lambd, 1e-4));
    CHECK(near(pull.dot(w.col(0)), result.lambd * w.cwiseAbs().maxCoeff(), 1e-4));
  }
}

// cosh(z - y) - 1.
struct Cosh final : ScalarLoss<Cosh> {
  Cosh() : ScalarLoss({.curvature_bound = infinity}) {}

  static double excess_at(double y, double z) { return gap_at(y, z, 0); }
  static double slope_at(double y, double z) { return std::sinh(z - y); }
  static double curvature_at(double /*y*/, double u) { return std::hypot(1, u); }
  static double gap_at(double y, double z, double u) {
    const double d = z - y - std::asinh(u);
    return 2 * std::hypot(1, u) * std::pow(std::sinh(d / 2), 2) + u * (std::sinh(d) - d);
  }
  double constant_for(double mean) const override { return mean; }
};

void a_loss_of_unbounded_curvature_is_fitted_to_the_end() {
  const Regression data;
  const Cosh loss;
  Options options;
  options.custom_loss = &loss;
  options.lambd = 0.1;
  const Result result = solve(data.X, data.y, options);
  const ConstView w = result.model.coef();
  const Vector slopes = data.residuals(w, result.model.intercept()[0]).array().sinh();
  CHECK(result.converged() && result.history.front().relative_gap > 1e-3);
  CHECK(near(Matrix(-data.X.transpose() * slopes / data.n), Matrix(0.1 * w), 1e-3));
}

void bad_input_names_its_cause() {
  Regression data;
  const Vector ones = Vector::Ones(data.n);
  CHECK(throws("'logistic'", [&] { solve(data.X, data.y, with("logistik", "l2", 1)); }));
  CHECK(throws("lambd must not be negative",
               [&] { solve(data.X, data.y, with("square", "l2", -1)); }));
  CHECK(throws("199", [&] { solve(data.X, data.y.head(199)); }));
  CHECK(throws("no rows", [&] { solve(data.X.topRows(0), data.y); }));
  CHECK(throws("class", [&] { solve(data.X, ones, with("logistic", "l2", 1)); }));
  Eigen::SparseMatrix<double> csc = data.X.sparseView();
  csc.innerIndexPtr()[5] = data.n;
  CHECK(throws("out of range", [&] { solve(csc, data.y); }));
  data.X(7, 2) = std::nan("");
  CHECK(throws("NaN at row 7, column 2", [&] { solve(data.X, data.y); }));
}

void a_fit_can_be_stopped_or_interrupted() {
  const Regression data;
  Options options = with("square", "l2", 0.05, 0);
  options.solver = "ista";
  options.check_every = 1;
  options.callback = [](const Progress& at) { return at.epochs >= 2; };
  CHECK(solve(data.X, data.y, options).status == Status::callback);

  options.callback = [](const Progress&) {  // so that the fit lasts until it is polled
    std::this_thread::sleep_for(std::chrono::milliseconds(60));
    return false;
  };
  options.interrupted = [] { return true; };
  CHECK(throws<Interrupted>("interrupted", [&] { solve(data.X, data.y, options); }));
}

void a_frame_has_the_fit_of_its_one_hot_matrix() {
  constexpr Index n = 700;
  const Vector numbers = gaussian(n, 1);
  const Vector y = gaussian(n, 1);
  std::vector<std::int8_t> codes(n);
  Matrix one_hot = Matrix::Zero(n, 8);
  one_hot.col(0) = numbers;
  for (Index i = 0; i < n; ++i) one_hot(i, 1 + (codes[i] = std::int8_t(i * i % 11 % 7))) = 1;
  const Frame X(n,
                {FrameBlock::numbers(numbers.data(), n), FrameBlock::factor(codes.data(), n, 7)});
  const Options ridge = with("square", "l2", 0.01, 1e-12);
  CHECK(solve(X, y, ridge).model.rows().isApprox(solve(one_hot, y, ridge).model.rows(), 1e-6));
  const Result plain = solve(X, y, with("square", "none", std::nullopt));
  CHECK(plain.references == Indices{1} && plain.unseen == Indices{7});
  const Vector ones = Vector::Ones(n);
  Vector sums = Vector::Zero(8);
  Vector sizes = Vector::Zero(n);
  add_absolute_product(Context(), *X.lines(), true, ones.data(), 1, sums.data());
  add_absolute_product(Context(), *X.lines(), false, ones.data(), 1, sizes.data());
  CHECK(sums.isApprox(one_hot.cwiseAbs().colwise().sum().transpose()));
  CHECK(sizes.isApprox(one_hot.cwiseAbs().rowwise().sum()));
  codes[5] = 7;
  CHECK(throws<std::invalid_argument>("code out of range", [&] { solve(X, y); }));
}

void threads_repeat_bit_for_bit() {
  const Matrix X = gaussian(6000, 40);
  const Vector y = (X.col(0) + gaussian(6000, 1)).cwiseSign();
  Options options = with("logistic", "l2", 1e-3);
  options.n_threads = 3;
  for (const char* solver : {"auto", "miso"}) {
    test::subject = options.solver = solver;
    CHECK(solve(X, y, options).model.rows() == solve(X, y, options).model.rows());
  }
}

const test::Suite suite(
    "fits", {TEST(every_solver_bounds_its_error_at_every_check),
             TEST(eigen_matrices_and_pointers_give_the_same_fit),
             TEST(a_multinomial_fit_has_no_gradient), TEST(a_lasso_path_is_optimal_at_each_lambda),
             TEST(certify_is_true_and_tight), TEST(a_callers_own_loss_and_penalty_are_solved),
             TEST(a_loss_of_unbounded_curvature_is_fitted_to_the_end),
             TEST(bad_input_names_its_cause), TEST(a_fit_can_be_stopped_or_interrupted),
             TEST(a_frame_has_the_fit_of_its_one_hot_matrix), TEST(threads_repeat_bit_for_bit)});

}  // namespace test_fits
