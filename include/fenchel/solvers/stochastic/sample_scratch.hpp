// The targets and scores of one row at a time.
#pragma once

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class SampleScratch {
 public:
  // The padding keeps two workers' numbers out of one cache line.
  explicit SampleScratch(const Risk& risk) : risk_(risk), storage_(4, risk.k() + 8) {}

  // Fills in y, and z under `model`, for row i, which is x. Outputs is 1 if the caller knows that,
  // and otherwise 0.
  template <Index Outputs = 0>
  void score(Index i, const Line& x, const Model& model) {
    const Index k = Outputs > 0 ? Outputs : risk_.k();
    risk_.samples.targets_of(i, y);
    for (Index c = 0; c < k; ++c) z[c] = model.intercept()[c] + risk_.samples.offset(i, c);
    add_products(x, model.coef().data(), k, z);
  }

 private:
  const Risk& risk_;
  Matrix storage_;

 public:
  double* const y = &storage_(0, 0);
  double* const z = &storage_(1, 0);
  double* const u = &storage_(2, 0);  // this and `spare` are the caller's
  double* const spare = &storage_(3, 0);
  LineBuffer buffer;
};

}  // namespace fenchel::detail
