// A Cholesky factorisation that is blind to the scale of the variables and survives singularity.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "fenchel/core/blas.hpp"
#include "fenchel/core/context.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel {

// A symmetric matrix, column-major, of which the lower triangle is meant.
using Symmetric = Eigen::MatrixXd;

// Calls job(columns) on narrow strips of a triangle of this size. The workers take them in turn, so
// that each gets the same area.
inline void for_strips(const Context& context, Index size, const std::function<void(Range)>& job) {
  constexpr Index strip = 32;
  const Index workers = context.workers_for(double(size * size) / 2);
  context.parallel(workers, [&](Index worker) {
    for (Index first = worker * strip; first < size; first += workers * strip)
      job({first, std::min(first + strip, size)});
  });
}

// The same a column at a time.
template <class Job>
void for_columns(const Context& context, Index size, Job job) {
  for_strips(context, size, [&](Range columns) {
    for (Index j = columns.begin; j < columns.end; ++j) job(j);
  });
}

// Calls visit(i, j) for each i > j, in an order that keeps both triangles' entries in the cache.
template <class Visit>
void for_lower_triangle(const Context& context, Index size, Visit visit) {
  for_strips(context, size, [&](Range columns) {
    for (Index i = columns.begin; i < size; ++i) {
      for (Index j = columns.begin; j < std::min(i, columns.end); ++j) visit(i, j);
    }
  });
}

// Copies the lower triangle onto the upper one.
inline void mirror(const Context& context, Symmetric& a) {
  for_lower_triangle(context, a.rows(), [&](Index i, Index j) { a(j, i) = a(i, j); });
}

namespace cost {
// In the units of matrix/costs.hpp.
inline double cholesky(Index size) {
  const auto n = double(size);
  return n * n * (6 + 0.012 * n);
}
}  // namespace cost

class Cholesky {
 public:
  Cholesky() = default;

  // Factors `a` with its diagonal raised by the share `jitter`, or by more if that is what it
  // takes.
  Cholesky(const Context& context, Symmetric a, double jitter) : factor_(std::move(a)) {
    const Index n = factor_.rows();
    equilibrate(context);
    mirror(context, factor_);  // the spare triangle keeps the matrix for another attempt
    for (;; jitter = std::max(100 * jitter, epsilon)) {
      factor_.diagonal().setConstant(1 + jitter);
      if (factorise(context)) break;
      if (jitter > 1) {  // only a matrix with NaN gets here: keep its diagonal alone
        factor_.setIdentity();
        break;
      }
      for (Index j = 0; j < n; ++j) factor_.col(j).tail(n - j) = factor_.row(j).tail(n - j);
    }
  }

  // Leaves out each variable whose pivot is under its entry of `least_pivots`, as LINPACK's QR
  // does. `solve` then gives those variables 0.
  static Cholesky of_independent(const Context& context, Symmetric a, const Vector& least_pivots) {
    Cholesky result;
    result.factor_ = std::move(a);
    result.equilibrate(context);
    result.least_shares_ = (result.scale_.array() > 0)
                               .select(least_pivots.array() * result.scale_.array().square(), 1);
    result.factorise(context);
    return result;
  }

  // Whether `a` has a factor as it stands.
  static bool exists(const Context& context, Symmetric a) {
    Cholesky attempt;
    attempt.factor_ = std::move(a);
    return attempt.factorise(context);
  }

  // What the variables before it leave of a variable's diagonal; 0 if it is left out.
  double pivot(Index j) const { return scale_[j] > 0 ? std::pow(factor_(j, j) / scale_[j], 2) : 0; }

  // Replaces each column x of `b` by the solution of a y = x. Variables with a zero diagonal get 0.
  void solve(View b) const {
    const Index n = b.rows();
    const Index k = b.cols();
    if (n == 0) return;
    scale_rows(b, scale_.data());
    if (k == 1) {
      blas::divide_left("N", n, factor_.data(), n, b.data());
      blas::divide_left("T", n, factor_.data(), n, b.data());
    } else {
      blas::divide_right("T", k, n, factor_.data(), n, b.data(), k);
      blas::divide_right("N", k, n, factor_.data(), n, b.data(), k);
    }
    scale_rows(b, scale_.data());
  }

  // Some columns from the diagonal down depend only on the factor's corner that starts there.
  Symmetric inverse(const Context& context) const {
    constexpr Index tile = 32;
    const Index n = factor_.rows();
    Symmetric result(n, n);
    const Index workers = context.workers_for(cost::cholesky(n) / 4);
    context.parallel(workers, [&](Index worker) {
      for (Index j = worker * tile; j < n; j += workers * tile) {
        context.poll();
        const Index width = std::min(tile, n - j);
        Matrix part = Matrix::Identity(n - j, width);
        for (const char* op : {"T", "N"})
          blas::divide_right(op, width, n - j, &factor_(j, j), n, part.data(), width);
        result.block(j, j, n - j, width) =
            scale_.tail(n - j).asDiagonal() * part * scale_.segment(j, width).asDiagonal();
      }
    });
    mirror(context, result);
    return result;
  }

 private:
  void equilibrate(const Context& context) {
    const Index n = factor_.rows();
    const Eigen::ArrayXd diagonal = factor_.diagonal();
    scale_ = (diagonal > 0).select(1 / diagonal.sqrt(), 0);
    for_columns(context, n, [&](Index j) {
      factor_.col(j).tail(n - j).array() *= scale_.array().tail(n - j) * scale_[j];
    });
  }

  // Factors a tile on the diagonal. A variable that is left out gets a row of the identity.
  void factor_independent(Range tile) {
    for (Index j = tile.begin; j < tile.end; ++j) {
      const Index rest = tile.end - j;
      auto column = factor_.col(j).segment(j, rest);
      for (Index i = tile.begin; i < j; ++i)
        column -= factor_(j, i) * factor_.col(i).segment(j, rest);
      if (column[0] > least_shares_[j]) {
        column /= std::sqrt(column[0]);
        continue;
      }
      scale_[j] = 0;
      factor_.row(j).head(j).setZero();
      column = Vector::Unit(rest, 0);
    }
  }

  // By tiles, so that the fit's own threads share the work and can be interrupted.
  bool factorise(const Context& context) {
    constexpr Index tile = 128;
    const Index n = factor_.rows();
    Symmetric corner;
    for (Index j = 0; j < n; j += tile) {
      const Index width = std::min(tile, n - j);
      const Index below = j + width;
      if (j > 0) {
        corner = factor_.block(j, j, width, width);
        update_panel(context, j, width);
        factor_.block(j, j, width, width).triangularView<Eigen::StrictlyUpper>() = corner;
      }
      if (least_shares_.size() > 0) {
        factor_independent({j, below});
      } else if (!blas::potrf(width, &factor_(j, j), n)) {
        return false;
      }
      if (below == n) break;
      const Index workers = context.workers_for(double(n - below) * tile * tile / 16);
      context.for_blocks({below, n}, n, workers, [&](Range rows, Index) {
        blas::divide_right("T", rows.size(), width, &factor_(j, j), n, &factor_(rows.begin, j), n);
      });
      for (Index i = j; i < below && least_shares_.size() > 0; ++i) {
        if (scale_[i] == 0) factor_.col(i).tail(n - below).setZero();
      }
    }
    return true;
  }

  // Subtracts from the columns [j, j + width) what the columns before them explain.
  void update_panel(const Context& context, Index j, Index width) {
    const Index n = factor_.rows();
    const Index workers = context.workers_for(double(n - j) * double(j * width) / 16);
    context.for_blocks({j, n}, 1024, workers, [&](Range rows, Index) {
      blas::gemm(-1, factor_.block(rows.begin, 0, rows.size(), j),
                 factor_.block(j, 0, width, j).transpose(), 1,
                 factor_.block(rows.begin, j, rows.size(), width));
    });
  }

  Symmetric factor_;
  Vector scale_;
  Vector least_shares_;  // of each variable's diagonal, where variables may be left out
};

}  // namespace fenchel
