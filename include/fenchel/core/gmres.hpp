// Restarted GMRES (Saad and Schultz 1986) in single precision, for a rough solution of A x = b.
#pragma once

#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "fenchel/core/context.hpp"
#include "fenchel/core/types.hpp"

namespace fenchel::detail {

class Gmres {
 public:
  using Times = std::function<void(const Eigen::VectorXf& x, Eigen::VectorXf& product)>;

  // It starts again after `memory` products, and keeps as many vectors.
  Gmres(const Context& context, Index size, Index memory)
      : context_(context), basis_(size, memory + 1) {}

  // Stops once the residual's norm is under `enough`.
  Eigen::VectorXf solve(const Times& times, Eigen::VectorXf residual, double enough,
                        Index most_products) {
    Eigen::VectorXf x = Eigen::VectorXf::Zero(residual.size());
    const Index memory = basis_.cols() - 1;
    for (Index left = most_products; left > 0; left -= memory) {
      if (!run_cycle(times, enough, std::min(left, memory), x, residual)) break;
    }
    return x;
  }

 private:
  // Updates x and its residual. Returns whether another cycle is of use.
  bool run_cycle(const Times& times, double enough, Index most, Eigen::VectorXf& x,
                 Eigen::VectorXf& residual) {
    // Rotations keep the Arnoldi matrix triangular, and turn the right-hand side along with it.
    Eigen::MatrixXd triangle = Eigen::MatrixXd::Zero(most + 1, most);
    std::vector<Eigen::JacobiRotation<double>> rotations(most);
    Vector right = Vector::Zero(most + 1);
    right[0] = residual.norm();
    if (!(right[0] > 0)) return false;
    basis_.col(0) = residual / float(right[0]);
    Eigen::VectorXf next(x.size());
    Index steps = 0;
    do {
      times(basis_.col(steps), next);
      auto column = triangle.col(steps);
      column.head(steps + 1) = orthogonalise(next, steps + 1).cast<double>();
      const float length = next.norm();
      basis_.col(steps + 1) = next * float(inverse_or_zero(length));
      for (Index j = 0; j < steps; ++j) column.applyOnTheLeft(j, j + 1, rotations[j].adjoint());
      rotations[steps].makeGivens(column[steps], length, &column[steps]);
      if (!(std::abs(column[steps]) > 0)) break;
      right.applyOnTheLeft(steps, steps + 1, rotations[steps].adjoint());
      ++steps;
    } while (steps < most && std::abs(right[steps]) > enough);

    const auto used = triangle.topLeftCorner(steps, steps).triangularView<Eigen::Upper>();
    x.noalias() += basis_.leftCols(steps) * used.solve(right.head(steps)).cast<float>().eval();
    if (steps < most || std::abs(right[steps]) <= enough) return false;
    right.head(steps).setZero();
    for (Index j = steps; j-- > 0;) right.applyOnTheLeft(j, j + 1, rotations[j]);
    residual.noalias() = basis_.leftCols(steps + 1) * right.cast<float>().eval();
    return true;
  }

  // Classical Gram-Schmidt against the first `count` vectors. Returns the coefficients.
  Eigen::VectorXf orthogonalise(Eigen::VectorXf& v, Index count) const {
    const double work = 0.1 * double(v.size() * count);
    context_.count_work(2 * work);
    const Index workers = context_.workers_for(work);
    const auto for_shares = [&](auto job) {
      context_.parallel(workers, [&](Index worker) {
        const Range share = Range{0, v.size()}.piece(worker, workers);
        job(basis_.block(share.begin, 0, share.size(), count), v.segment(share.begin, share.size()),
            worker);
      });
    };
    Eigen::MatrixXf parts(count, workers);
    for_shares([&](auto basis, auto own, Index worker) {
      parts.col(worker).noalias() = basis.transpose() * own;
    });
    Eigen::VectorXf along = parts.rowwise().sum();
    for_shares([&](auto basis, auto own, Index) { own.noalias() -= basis * along; });
    return along;
  }

  const Context& context_;
  Eigen::MatrixXf basis_;
};

}  // namespace fenchel::detail
