// The largest singular value of a sparse matrix: an estimate from below, and proofs from above.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fenchel/core/random.hpp"
#include "fenchel/low_rank/balance.hpp"

namespace fenchel::low_rank {

// Orthonormal vectors.
class Basis {
 public:
  Index size() const { return std::ssize(vectors_); }
  const Vector& operator[](Index i) const { return vectors_[i]; }

  // Adds the part of v that is new, and returns its length; or 0 if that is only rounding.
  double extend(Vector v) {
    const double before = v.norm();
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector& old : vectors_) v -= old.dot(v) * old;
    }
    const double length = v.norm();
    if (!(length > 1e-12 * before)) return 0;
    vectors_.emplace_back(v / length);
    return length;
  }

 private:
  std::vector<Vector> vectors_;
};

// Works on U' U, where the rows of U are the stored lines. U must have a Frobenius norm of about 1.
class SpectralNorm {
 public:
  // U' `known` spans the singular vectors whose values cluster near `target`, which Lanczos's
  // method would be slow to tell apart. It searches the rest, until it knows how far they are from
  // target.
  SpectralNorm(const Context& context, const Lines& U, const Matrix& known, double target,
               std::uint64_t seed)
      : context_(context), U_(U), side_(U.shape().line_length()) {
    const Matrix images = sum_lines(side_, known.cols(), [&](Range lines, Matrix& part) {
      LineBuffer buffer;
      for (Index i = lines.begin; i < lines.end; ++i) {
        add_outer(U.stored_line(i, buffer), &known(i, 0), known.cols(), part.data());
      }
    });
    Basis basis;
    for (Index c = 0; c < images.cols(); ++c) {
      context.poll();
      basis.extend(images.col(c));
    }
    within = largest_within(basis);
    lanczos(std::move(basis), target, seed);
  }

  double estimate() const { return std::max(within, beyond); }

  // The lesser of the Frobenius norm and of Schur's bound, which take one pass.
  double rough_bound() const {
    Vector across = Vector::Zero(side_);
    double squares = 0;
    LineBuffer buffer;
    for (Index i = 0; i < U_.shape().lines(); ++i) {
      const Line line = U_.stored_line(i, buffer);
      const double along = line.stored().abs().sum();
      squares += line.stored().square().sum();
      line.for_each([&](Index j, double value) { across[j] += along * std::abs(value); });
    }
    return std::sqrt(std::min(squares, across.maxCoeff()) * (1 + rounding()));
  }

  // In the time of about this many scalar multiply-adds.
  double cost_of_proof() const {
    double pairs = 0;
    for (Index i = 0; i < U_.shape().lines(); ++i) pairs += std::pow(entries_of(U_, i).size(), 2);
    const double cells = double(side_) * double(side_);
    return (U_.shape().stays_sparse() ? pairs / 2 : cells * double(U_.shape().lines()) / 32) +
           cells * (double(side_) / 48 + 10);
  }

  // s bounds the norm if s^2 - U' U has a Cholesky factor, once rounding is allowed for (Rump
  // 2006). Tries values of s that rise from the estimate, or from `enough`, to `known_bound`.
  double proven_bound(double enough, double known_bound) const {
    const Symmetric products = gram();
    double margin = std::max(0.02 * (estimate() - enough), 1e-10 * enough);
    for (double s = std::max(estimate() + margin, enough); s < known_bound; s += margin *= 4) {
      Symmetric shifted = -products.topLeftCorner(side_, side_);
      shifted.diagonal().array() += s * s;
      if (Cholesky::exists(context_, std::move(shifted))) {
        return std::sqrt(s * s * (1 + double(side_ + 2) * double(side_) * epsilon) + rounding());
      }
    }
    return known_bound;
  }

  double within = 0;  // the norm on that span
  double beyond = 0;  // an estimate of the norm on its complement,
  Vector direction;   // and the unit vector that attains it

 private:
  // Of a sum along a line and then across the lines.
  double rounding() const { return double(U_.rows() + U_.cols() + 8) * epsilon; }

  // The sum of what job(lines, part) adds to `part`, over all lines. The pieces depend on U alone.
  template <class Job>
  Matrix sum_lines(Index rows, Index cols, Job job) const {
    const Index pieces = std::clamp<Index>(U_.shape().entries / (20000 + 8 * rows * cols), 1, 16);
    std::vector<Matrix> parts(pieces, Matrix::Zero(rows, cols));
    const Index workers = std::min(context_.threads(), pieces);
    context_.for_blocks({0, pieces}, 1, workers, [&](Range piece, Index) {
      context_.poll();
      job(U_.share(piece.begin, pieces), parts[piece.begin]);
    });
    for (Index piece = 1; piece < pieces; ++piece) flat(parts[0]) += flat(parts[piece]);
    return parts[0];
  }

  double largest_within(const Basis& basis) const {
    if (basis.size() == 0) return 0;
    const Index k = padded(basis.size());
    Matrix vectors = Matrix::Zero(side_, k);
    for (Index c = 0; c < basis.size(); ++c) vectors.col(c) = basis[c];
    const Symmetric products = sum_lines(k, k, [&](Range lines, Matrix& part) {
      LineBuffer buffer;
      Matrix images(64, k);
      for (Index first = lines.begin; first < lines.end; first += images.rows()) {
        context_.poll();
        images.setZero();
        for (Index i = first; i < std::min(first + images.rows(), lines.end); ++i) {
          add_products(U_.stored_line(i, buffer), vectors.data(), k, &images(i - first, 0));
        }
        part += column_products(context_, images, k);
      }
    });
    return std::sqrt(std::max(Spectrum(products).values[k - 1], 0.0));
  }

  void lanczos(Basis basis, double target, std::uint64_t seed) {
    constexpr Index most_steps = 80;
    const Index first = basis.size();
    Random random(seed);
    Vector next(side_);
    for (double& entry : next) entry = random.uniform() - 0.5;
    Symmetric tridiagonal = Symmetric::Zero(most_steps, most_steps);
    Vector shares;
    for (Index step = 0; step < most_steps; ++step) {
      const double length = basis.extend(next);
      if (length == 0) break;
      const Vector& v = basis[first + step];
      next = sum_lines(side_, 1, [&](Range lines, Matrix& part) {
        LineBuffer buffer;
        for (Index i = lines.begin; i < lines.end; ++i) {
          const Line line = U_.stored_line(i, buffer);
          add_to(line, dot(line, v.data()), part.data());
        }
      });
      if (step > 0) tridiagonal(step, step - 1) = length;
      tridiagonal(step, step) = next.dot(v);
      const Spectrum ritz(tridiagonal.topLeftCorner(step + 1, step + 1));
      const double before = beyond;
      beyond = std::sqrt(std::max(ritz.values[step], 0.0));
      shares = ritz.vectors.col(step);
      if (step >= 8 && (beyond - before) * double(step) <= 0.1 * std::abs(beyond - target)) break;
    }
    direction = Vector::Zero(side_);
    for (Index step = 0; step < shares.size(); ++step) {
      direction += shares[step] * basis[first + step];
    }
  }

  Symmetric gram() const {
    const Index lines = U_.shape().lines();
    const WeightedLines all{all_indices(lines), std::vector<double>(lines, 1)};
    const Order kind = U_.shape().order;
    if (U_.shape().stays_sparse()) return sparse_outer_products(context_, U_, kind, all, side_);
    return dense_outer_products<double>(context_, U_, kind, all, side_, [](Index, auto) {});
  }

  const Context& context_;
  const Lines& U_;
  Index side_;
};

}  // namespace fenchel::low_rank
