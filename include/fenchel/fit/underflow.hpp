// Refuses numbers so small that their squares vanish, wherever the answer depends on those squares.
#pragma once

#include "fenchel/penalties/penalty.hpp"
#include "fenchel/risk/column_subset.hpp"
#include "fenchel/risk/sizes.hpp"

namespace fenchel::detail {

// `null_excess` is each output's loss without features. A penalised column may be as small as it
// likes, since it then has no effect.
inline void refuse_underflow(const Risk& risk, const Penalty& penalty, bool standardizes,
                             const RowVector& null_excess) {
  constexpr double least = 1 / largest_value;
  if (risk.loss.traits.target == Target::real && null_excess.minCoeff() < least) {
    const RowVector sizes =
        output_means(risk, [](Range, ConstView y, View block) { flat(block) = flat(y).abs(); });
    require((sizes.array() == 0 || sizes.array() >= least).all(),
            "y is too small to square (under 1e-140): multiply it by a constant");
  }
  Indices features =
      standardizes ? all_indices(risk.p()) : penalty.free_directions(risk.p()).features;
  std::erase_if(features,
                [&](Index j) { return risk.moments().spread(j, false) >= least * least; });
  if (features.empty()) return;
  const Model sizes = absolute_correlation(ColumnSubset(risk, features).risk,
                                           Matrix::Ones(risk.held_rows(), risk.k()));
  for (Index e = 0; e < std::ssize(features); ++e) {
    require(sizes.coef()(e, 0) == 0, "column ", features[e],
            " of X is too small to square (under 1e-140): multiply it by a constant");
  }
}

}  // namespace fenchel::detail
