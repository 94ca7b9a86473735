// The objective of a low-rank model in terms of the library's losses and penalties, and its
// factors.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "fenchel/core/memory.hpp"
#include "fenchel/losses/table.hpp"
#include "fenchel/low_rank/observed.hpp"
#include "fenchel/low_rank/options.hpp"
#include "fenchel/penalties/penalty.hpp"

namespace fenchel::low_rank {

// X and the transpose of Y: a row for each line of the matrix, padded with zeros to whole vectors.
using Factors = BySide<Matrix>;

inline constexpr Index tile_height = 4;

inline Index padded(Index rank) {
  constexpr Index unit = std::max(tile_height, simd::width);
  return (rank + unit - 1) / unit * unit;
}

template <class Array>
Matrix with_padding(const Array& factor) {
  Matrix wide = zeros(factor.rows(), padded(factor.cols()));
  wide.leftCols(factor.cols()) = factor;
  return wide;
}

// The size of each component, as a singular value.
inline RowVector strengths(const Factors& factors) {
  RowVector product = RowVector::Ones(factors.rows.cols());
  for (const Order side : both_sides) {
    RowVector squares = RowVector::Zero(product.size());
    for (const auto& row : factors[side].rowwise()) squares += row.cwiseAbs2();
    product.array() *= squares.array().sqrt();
  }
  return product;
}

class Objective {
 public:
  explicit Objective(const LowRankOptions& options)
      : rank(options.rank),
        loss(loss_named(options.loss)),
        scale(loss->traits.quadratic ? 2 : 1),
        terms{elastic_net("x", options.lambda_x, options.alpha_x, options.nonnegative),
              elastic_net("y", options.lambda_y, options.alpha_y, options.nonnegative)},
        bias_ridge(options.biases ? options.lambda_bias / scale : 0) {
    require(!options.biases || (bias_ridge > 0 && options.lambda_bias <= largest_value),
            "lambda_bias must be positive and at most ", largest_value, ", but it is ",
            options.lambda_bias);
    require(rank >= 1 && rank <= max_rank, "rank must be from 1 to ", max_rank, ", but it is ",
            rank);
  }

  // Each sweep takes the eigenvectors of a square matrix of this size, and nothing can interrupt
  // LAPACK. That takes a second or two here, and eight times as long at twice the rank.
  static constexpr Index max_rank = 1000;

  bool is_binary() const { return loss->traits.target == Target::class_or_rest; }
  static bool is_ridge(const Term& term) { return term.l1 == 0 && term.lower == -infinity; }

  // The weight of the nuclear norm that the penalties amount to, or 0 if they do not (Srebro,
  // Rennie and Jaakkola 2005).
  double nuclear_weight() const {
    if (!is_ridge(terms.rows) || !is_ridge(terms.columns)) return 0;
    return std::sqrt(terms.rows.l2) * std::sqrt(terms.columns.l2);
  }

  double penalty(const Factors& factors) const {
    double total = 0;
    for (const Order side : both_sides) {
      total += Penalty({.l1 = terms[side].l1, .l2 = terms[side].l2}).value(view(factors[side]));
    }
    return total;
  }

  const Index rank;
  const std::unique_ptr<Loss> loss;
  const double scale;  // the caller's objective over this one: the library halves the square loss
  const BySide<Term> terms;
  const double bias_ridge;  // 0 in a model without biases

 private:
  static std::unique_ptr<Loss> loss_named(std::string_view name) {
    const std::array takes{find_by_name(loss_table, "loss", "square"),
                           find_by_name(loss_table, "loss", "absolute"),
                           find_by_name(loss_table, "loss", "logistic")};
    return find_by_name(takes, "loss", name).make(0);
  }

  Term elastic_net(const char* factor, double lambda, double alpha, bool nonnegative) const {
    require(lambda >= 0 && lambda <= largest_value, "lambda_", factor, " must be from 0 to ",
            largest_value, ", but it is ", lambda);
    require(alpha >= 0 && alpha <= 1, "alpha_", factor, " must be from 0 to 1, but it is ", alpha);
    return {lambda * alpha / scale, lambda * (1 - alpha) / scale, nonnegative ? 0 : -infinity,
            infinity};
  }
};

}  // namespace fenchel::low_rank
