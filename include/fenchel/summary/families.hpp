// The losses that are negative log-likelihoods, and what a likelihood has beyond its loss.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>

#include "fenchel/options.hpp"
#include "fenchel/summary/curvature.hpp"

namespace fenchel::detail {

struct Family {
  enum class Link : std::uint8_t { canonical, log, binary };

  std::string_view loss;
  Link link;
  bool has_dispersion;
  // The log-likelihood of y where the mean is y. The precision is the weight over the dispersion.
  double (*saturated)(double y, double precision, const Options& options);
};

namespace saturated {

inline double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }
// log(x! / x^x)
inline double stirling(double x) { return x == 0 || x == 1 ? 0 : std::lgamma(x + 1) - x_log_x(x); }

inline double label(double /*y*/, double /*precision*/, const Options& /*options*/) { return 0; }

inline double normal(double /*y*/, double precision, const Options& /*options*/) {
  return std::log(precision / (2 * std::numbers::pi)) / 2;
}

inline double poisson(double y, double precision, const Options& /*options*/) {
  return -precision * (y + stirling(y));
}

inline double gamma(double y, double precision, const Options& /*options*/) {
  return std::log(precision / y) - precision - stirling(precision);
}

inline double binomial(double y, double trials, const Options& /*options*/) {
  return stirling(trials) - stirling(trials * y) - stirling(trials * (1 - y));
}

inline double negative_binomial(double y, double weight, const Options& options) {
  const double theta = options.theta;
  return weight * (stirling(y + theta) - stirling(y) - stirling(theta) - std::log1p(y / theta));
}

// The density is a series over the number j of gamma claims (Dunn and Smyth 2005). Its terms make a
// bell, whose sum by steps of a third of its width has all digits.
inline double tweedie(double y, double precision, const Options& options) {
  if (y == 0) return 0;
  const double a = options.power - 1;
  const double b = 2 - options.power;
  const double peak = precision * std::pow(y, b) / b;
  const auto log_term = [&](double j) {
    return (j * std::log(peak / j) - peak) / a - stirling(j) - stirling(j * b / a) +
           std::log(j * b / a);
  };
  const double middle = std::max(std::round(peak), 1.0);
  const double step = std::max(std::floor(std::sqrt(middle * a) / 3), 1.0);
  const double top = log_term(middle);
  constexpr int most_steps = 100;
  double sum = 1;
  for (const double side : {-step, step}) {
    double term = 1;
    for (int count = 1; count < most_steps && middle + count * side >= 1 && term > epsilon; ++count)
      sum += term = std::exp(log_term(middle + count * side) - top);
  }
  return top + std::log(sum * step / y);
}

}  // namespace saturated

inline const Family* family_of(const Options& options) {
  using enum Family::Link;
  static constexpr auto families = std::to_array<Family>({
      {"square", canonical, true, saturated::normal},
      {"logistic", canonical, false, saturated::label},
      {"multiclass-logistic", canonical, false, saturated::label},
      {"cox", canonical, false, nullptr},
      {"probit", binary, false, saturated::label},
      {"binomial", canonical, false, saturated::binomial},
      {"poisson", canonical, false, saturated::poisson},
      {"gamma", log, true, saturated::gamma},
      {"tweedie", log, true, saturated::tweedie},
      {"negative-binomial", log, false, saturated::negative_binomial},
  });
  const auto* found = std::ranges::find(families, options.loss, &Family::loss);
  return options.custom_loss || found == families.end() ? nullptr : found;
}

// Fisher's information in each score: the curvature's mean over y. Under a canonical link the
// curvature does not depend on y.
inline Matrix expected_curvature(const Risk& risk, const Family& family, const Matrix& scores,
                                 const Matrix& observed) {
  if (family.link == Family::Link::canonical) return observed;
  return risk.by_sample([&](Range rows, ConstView, View h) {
    const ConstView z = rows_of(scores, rows);
    Matrix y(z.rows(), z.cols());
    Matrix u = Matrix::Zero(z.rows(), z.cols());
    if (family.link == Family::Link::log) {  // the curvature is linear in y, so put in its mean
      flat(y) = flat(z).exp();
      risk.loss.second_derivative(read(y), z, read(u), h);
    } else {  // a slope of mean 0 with two values has minus their product as its variance
      Matrix unused = u;
      risk.loss.evaluate(read(y.setConstant(1)), z, view(unused), view(u));
      risk.loss.evaluate(read(y.setConstant(-1)), z, view(unused), h);
      flat(h) *= -flat(u);
    }
    flat(h) = (flat(rows_of(observed, rows)) > 0).select(flat(h), 0);  // a dropped row stays out
  });
}

// The sum of the squares of Pearson's residuals, in each output.
inline RowVector pearson_statistic(const Risk& risk, const Matrix& slopes, const Matrix& expected) {
  return risk.samples.total_weight() * output_means(risk, [&](Range rows, ConstView, View block) {
           const auto h = flat(rows_of(expected, rows));
           flat(block) = (h > 0).select(flat(rows_of(slopes, rows)).square() / h, 0);
         });
}

// From the deviance and the dispersion of each output.
inline double log_likelihood(const Risk& risk, const Family& family, const Options& options,
                             const RowVector& deviance, const RowVector& dispersion) {
  if (dispersion.hasNaN()) return NAN;
  if (dispersion.minCoeff() == 0) return infinity;
  double sum = -deviance.cwiseQuotient(dispersion).sum() / 2;
  if (const auto* partial = risk.samples.likelihood())
    return sum - risk.samples.total_weight() * partial->floor;
  for (Index i = 0; i < risk.n(); ++i) {  // on one thread, since lgamma writes to a global
    if (i % block_entries == 0) risk.context.poll();
    const double weight = risk.samples.weights()[i] * risk.samples.total_weight();
    for (Index c = 0; c < risk.k() && weight > 0; ++c)
      sum += family.saturated(risk.samples.target(i, c), weight / dispersion[c], options);
  }
  return sum;
}

}  // namespace fenchel::detail
