// The assertions of the C++ tests, their suites, and seeded data.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <map>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fenchel/core/types.hpp"

#define CHECK(...) test::check(bool(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define TEST(function) \
  test::Case { #function, function }

namespace test {

using fenchel::Matrix;

inline std::mt19937_64 generator;
inline std::string subject;   // which loss, penalty or solver a loop has reached
inline std::string compared;  // the values that the current check has found to differ

inline void check(bool holds, const char* claim, int line) {
  const std::string values = std::exchange(compared, {});
  if (!holds) throw std::logic_error("line " + std::to_string(line) + ": " + claim + values);
}

inline bool near(const Matrix& a, const Matrix& b, double tolerance = 1e-12) {
  if (a.rows() == b.rows() && a.cols() == b.cols() && (a - b).norm() <= tolerance * (1 + b.norm()))
    return true;
  std::ostringstream text;
  text.precision(17);
  text << "\n"
       << a.reshaped().head(std::min<Eigen::Index>(a.size(), 5)).transpose() << " against\n"
       << b.reshaped().head(std::min<Eigen::Index>(b.size(), 5)).transpose();
  compared += text.str();
  return false;
}
inline bool near(double a, double b, double tolerance = 1e-12) {
  return near(Matrix::Constant(1, 1, a), Matrix::Constant(1, 1, b), tolerance);
}

// Whether `job` throws an Error whose message has these words.
template <class Error = std::invalid_argument>
bool throws(std::string_view words, auto job) {
  try {
    job();
  } catch (const Error& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

inline Matrix gaussian(Eigen::Index rows, Eigen::Index cols) {
  std::normal_distribution<double> normal;
  return Matrix::NullaryExpr(rows, cols, [&] { return normal(generator); });
}

struct Case {
  const char* name;
  void (*body)();
};

inline std::map<std::string, std::vector<Case>> suites;

struct Suite {
  Suite(const char* name, std::initializer_list<Case> cases) { suites[name] = cases; }
};

}  // namespace test
