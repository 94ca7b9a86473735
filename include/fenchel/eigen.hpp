// Takes Eigen's dense and sparse matrices as X, where they lie.
#pragma once

#include <Eigen/SparseCore>
#include <concepts>

#include "fenchel/certify.hpp"
#include "fenchel/matrix/local/views.hpp"
#include "fenchel/path.hpp"
#include "fenchel/predict.hpp"
#include "fenchel/solve.hpp"

namespace fenchel {

// A matrix, map, block or transpose. An expression such as 2 * X has no memory to borrow.
template <class M>
  requires(bool(M::Flags & Eigen::DirectAccessBit))
Dense<typename M::Scalar> design_of(const Eigen::DenseBase<M>& matrix) {
  const M& X = matrix.derived();
  require(X.innerStride() == 1, "X has an inner stride of ", X.innerStride(),
          ", but its rows or its columns must be contiguous");
  return {X.data(), X.rows(), X.cols(), M::IsRowMajor ? Order::rows : Order::columns,
          X.outerStride()};
}

template <class M>
Sparse<typename M::Scalar, typename M::StorageIndex> design_of(
    const Eigen::SparseCompressedBase<M>& X) {
  require(X.isCompressed(), "sparse X is not compressed: call makeCompressed() first");
  return {X.valuePtr(),
          X.innerIndexPtr(),
          X.outerIndexPtr(),
          X.nonZeros(),
          X.rows(),
          X.cols(),
          M::IsRowMajor ? Order::rows : Order::columns};
}

inline const Design& design_of(const Design& X) { return X; }

template <class M>
concept EigenMatrix = !std::derived_from<M, Design> && requires(const M& X) { design_of(X); };

Result solve(const EigenMatrix auto& X, const Values& y, const Options& options = {}) {
  return solve(design_of(X), y, options);
}

Path path(const EigenMatrix auto& X, const Values& y, const Options& options,
          const PathOptions& grid = {}) {
  return path(design_of(X), y, options, grid);
}

Certificate certify(const EigenMatrix auto& X, const Values& y, const Values& coef,
                    const Values& intercept, const Options& options = {},
                    CertifyMethod method = CertifyMethod::tight) {
  return certify(design_of(X), y, coef, intercept, options, method);
}

// The scores X w + b, with a column for each output. X is an Eigen matrix or a Design.
Matrix predict(const auto& X, const Model& model, int n_threads = 0) {
  Matrix scores(X.rows(), model.outputs());
  predict(Context(n_threads), design_of(X), model.coef(), model.intercept().data(), view(scores));
  return scores;
}

}  // namespace fenchel
