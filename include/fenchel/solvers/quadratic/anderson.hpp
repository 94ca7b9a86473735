// Anderson's extrapolation of a converging sequence (Bertrand and Massias 2021).
#pragma once

#include <vector>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/core/model.hpp"

namespace fenchel::detail {

// The affine combination of the iterates whose successive differences cancel best, with rows
// weighted by `weights`.
inline Model extrapolate(const Context& context, const std::vector<Model>& iterates,
                         const Vector& weights) {
  const Index count = std::ssize(iterates) - 1;
  std::vector<Model> differences;
  Symmetric products(count, count);
  for (Index a = 0; a < count; ++a) {
    differences.push_back(iterates[a + 1] - iterates[a]);
    Model weighted = differences[a];
    scale_rows(weighted.rows(), weights.data());
    for (Index b = 0; b <= a; ++b) products(a, b) = weighted.dot(differences[b]);
  }
  Vector shares = Vector::Ones(count);
  Cholesky(context, std::move(products), 1e-12).solve({shares.data(), count, 1});
  Model result = iterates.back();
  if (!(shares.sum() > 0)) return result;
  // As a change of the last iterate, so that entries which have not moved stay exactly as they are.
  for (Index a = 0; a + 1 < count; ++a) {
    result.all() += shares[a] / shares.sum() * (iterates[a + 1].all() - iterates.back().all());
  }
  return result;
}

}  // namespace fenchel::detail
