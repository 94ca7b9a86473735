// X G and G^-1 Y have the product of X and Y, and so the same loss. Choosing the G of least penalty
// takes in one step what alternation, under a weak penalty, creeps towards for thousands of sweeps.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/low_rank/objective.hpp"

namespace fenchel::low_rank {

// Of a factor, for one call of BLAS: enough to hide the call, and soon done at any rank.
inline constexpr Index block_rows = 512;

// Eigenvalues, ascending, and their vectors.
struct Spectrum {
  explicit Spectrum(Symmetric a) : values(a.rows()), vectors(std::move(a)) {
    if (!blas::syev(values.size(), vectors.data(), values.data())) {
      throw std::runtime_error("the factors of the low-rank model have overflowed");
    }
  }

  Vector values;
  Symmetric vectors;
};

// F' F, for the first `rank` columns of F.
inline Symmetric column_products(const Context& context, const Matrix& factor, Index rank) {
  Symmetric products = Symmetric::Zero(factor.cols(), factor.cols());
  context.for_blocks({0, factor.rows()}, block_rows, 1, [&](Range rows, Index) {
    blas::syrk(factor.cols(), rows.size(), &factor(rows.begin, 0), products.data());
  });
  mirror(context, products);
  return products.topLeftCorner(rank, rank);
}

// Multiplies the first columns of F by a square matrix.
inline void mix_columns(const Context& context, Matrix& factor, const Symmetric& mix) {
  const Index k = mix.rows();
  const Index workers = context.workers_for(double(factor.size() * k) / 16);
  context.for_blocks({0, factor.rows()}, block_rows, workers, [&](Range rows, Index) {
    View some = rows_of(factor, rows);
    some.leftCols(k) = blas::product(some.leftCols(k), mix);
  });
}

// Under two ridges the best factors are the singular vectors of the product, each times the root of
// its singular value. The largest come first.
inline void balance_ridges(const Context& context, Factors& factors, Index k, double weight_ratio) {
  constexpr double jitter = 1e-7;  // keeps G invertible when a component has vanished
  Symmetric left = column_products(context, factors.rows, k);
  Symmetric right = column_products(context, factors.columns, k);
  const double left_size = left.trace();
  const double right_size = right.trace();
  if (!(left_size > 1e-290 && right_size > 1e-290)) return;
  left /= left_size;
  right /= right_size;
  left.diagonal().array() += jitter;
  right.diagonal().array() += jitter;
  if (!blas::potrf(k, left.data(), k)) return;
  const Symmetric root = left.triangularView<Eigen::Lower>();
  const Spectrum spectrum(blas::product<Symmetric>(root.transpose(), blas::product(right, root)));
  // The singular values are the roots of these eigenvalues.
  const double scale = std::sqrt(right_size) / std::sqrt(left_size) * std::sqrt(weight_ratio);
  Symmetric for_x(k, k);
  Symmetric for_y(k, k);
  for (Index c = 0; c < k; ++c) {
    const double singular = std::sqrt(std::max(spectrum.values[k - 1 - c], jitter * jitter));
    const double size = std::sqrt(scale * singular);
    for_x.col(c) = size * spectrum.vectors.col(k - 1 - c);
    for_y.col(c) = 1 / size * spectrum.vectors.col(k - 1 - c);
    blas::divide_left("T", k, root.data(), k, &for_x(0, c));
  }
  mix_columns(context, factors.rows, for_x);
  mix_columns(context, factors.columns, blas::product<Symmetric>(root, for_y));
}

// Under any other penalties G is diagonal, which keeps zeros and signs.
inline void balance_scales(Factors& factors, Index k, const BySide<Term>& terms) {
  BySide<RowVector> linear;
  BySide<RowVector> quadratic;
  for (const Order side : both_sides) {
    linear[side] = quadratic[side] = RowVector::Zero(factors[side].cols());
    for (const auto& row : factors[side].rowwise()) {
      linear[side] += terms[side].l1 * row.cwiseAbs();
      quadratic[side] += terms[side].l2 * row.cwiseAbs2();
    }
  }
  RowVector scales = RowVector::Ones(factors.rows.cols());
  for (Index c = 0; c < k; ++c) {
    // The penalty is least where both sides grow alike with the logarithm of their scale.
    const auto growth = [&](Order side, double s) {
      return s * (linear[side][c] + s * quadratic[side][c]);
    };
    for (int round = 0; round < 30; ++round) {
      const double ratio = growth(Order::columns, 1 / scales[c]) / growth(Order::rows, scales[c]);
      if (!std::isnormal(ratio)) break;
      scales[c] *= std::sqrt(std::sqrt(ratio));
    }
  }
  factors.rows.array().rowwise() *= scales.array();
  factors.columns.array().rowwise() /= scales.array();
}

inline void balance(const Context& context, Factors& factors, Index rank, BySide<Term> terms) {
  const auto is_free = [&](Order side) { return terms[side].l1 == 0 && terms[side].l2 == 0; };
  // With one factor free there is no best G. With both free any will do, and even sizes are safest.
  if (is_free(Order::rows) != is_free(Order::columns)) return;
  if (is_free(Order::rows)) terms.rows.l2 = terms.columns.l2 = 1;
  if (Objective::is_ridge(terms.rows) && Objective::is_ridge(terms.columns)) {
    balance_ridges(context, factors, rank, terms.columns.l2 / terms.rows.l2);
  } else {
    balance_scales(factors, rank, terms);
  }
}

}  // namespace fenchel::low_rank
