// Hessians from as many rows as are worth their cost, chosen by curvature and leverage.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "fenchel/core/random.hpp"
#include "fenchel/hessian/column_probe.hpp"
#include "fenchel/hessian/scatter.hpp"

namespace fenchel::detail {

// Each sample's weight in one of `blocks` Hessians: one for each output, or one for all.
inline Vector row_weights(const Risk& risk, const Matrix& h, Index output, Index blocks) {
  Vector weights;
  allocate(weights, h.rows(), 1);
  const Index workers = risk.context.workers_for(double(h.size()));
  risk.context.for_blocks({0, h.rows()}, block_entries, workers, [&](Range rows, Index) {
    const ConstView block = rows_of(h, rows);
    auto own = weights.segment(rows.begin, rows.size());
    if (risk.k() == 1) {
      own = flat(block);
    } else if (blocks == 1) {
      own = block.rowwise().mean();
    } else {
      own = block.col(output);
    }
    risk.samples.weights().scale({own.data(), own.size(), 1}, rows.begin);
  });
  return weights;
}

class HessianSampler {
 public:
  // One exact matrix solves least squares outright, where any other takes this many more steps.
  static constexpr double outright_passes = 4;

  HessianSampler(const Risk& risk, std::uint64_t seed) : risk_(risk), random_(seed) {
    const Shape& shape = risk.X.shape();
    const auto p = double(risk.p());

    // Two more matrices are alive while the blocks are built and used.
    const double room =
        (shape.spare_bytes() + 32 * double(risk.n() * risk.k())) / (8 * p * p + 1) - 2;
    blocks_ = room >= double(risk.k()) && !risk.loss.traits.quadratic ? risk.k() : Index{room >= 1};
    const double cheap = 0.5 * risk.pass_cost() / double(std::max<Index>(blocks_, 1));
    rows_ = std::clamp(cheap / cost::outer_product(shape, risk.p()),
                       (risk.loss.traits.quadratic ? 2 : 1) * least_rows * p + 400,
                       most_rows * p + 1000);
    const double all_rows = double(risk.n()) * cost::outer_product(shape, risk.p());
    if (risk.loss.traits.quadratic && all_rows < outright_passes * risk.pass_cost())
      rows_ = infinity;
    if (shape.access == Access::products) rows_ = infinity;
    if (shape.access == Access::columns) blocks_ = 0;
    in_floats_ = p > least_for_floats && shape.access != Access::products;
  }

  // 1 if the outputs share a block, and 0 if not even one fits in memory.
  Index blocks() const { return blocks_; }
  bool is_exact() const { return rows_ >= 0.5 * double(risk_.n()); }
  // The inverse of a sampled matrix is too large on average, by about 1 over this.
  double step_scale() const { return std::pow(1 - double(risk_.p()) / rows_, 1.5); }
  bool in_floats() const { return in_floats_; }

  // Of building and factoring all the blocks, in passes over X.
  double passes() const {
    const Shape& shape = risk_.X.shape();
    if (blocks_ == 0) return infinity;
    const double rows = is_exact() ? double(risk_.n()) : rows_;
    double block = rows * cost::outer_product(shape, risk_.p()) + cost::cholesky(risk_.p());
    // Processes share out a pass, but each sends the matrix and factors it for itself.
    const double message = 8 * double(risk_.p()) * double(risk_.p());
    block += double(shape.row_holders - 1) * (message + cost::cholesky(risk_.p()));
    const bool is_csc = shape.sparse && !shape.by_rows();
    return double(blocks_) * (block / cost::pass(shape, risk_.k()) + (is_csc ? 2 : 0));
  }

  const ColumnProbe& probe() {
    if (!probe_) probe_ = probe_columns(risk_, random_);
    return *probe_;
  }

  void use_doubles() { in_floats_ = false; }
  void use_more_rows(double factor) { rows_ *= factor; }

  // Block `output`, from each sample's curvature in each output.
  Scatter block(const Matrix& h, Index output) {
    const Vector weights = row_weights(risk_, h, output, blocks_);
    // Negligible weights would only fill a product of floats with denormals.
    const double negligible = in_floats_ ? 1e-20 * weights.maxCoeff() : 0;
    return scatter_of(risk_, is_exact() ? lines_above(weights, negligible) : some_rows(weights),
                      in_floats_);
  }

 private:
  // For each column. With the least, the eigenvalues are within a factor of about two, and a matrix
  // that never changes is worth twice that. With the most they are within a tenth.
  static constexpr double least_rows = 6;
  static constexpr double most_rows = 400;
  static constexpr double least_for_floats = 64;  // columns: on fewer, the read is most of the cost
  static constexpr Index stretch = 8192;          // of rows, which take some microseconds

  // Stratified importance sampling. A row's norm in units of the columns' deviations stands in for
  // its leverage, so the few rows that hold a rare column are all taken.
  WeightedLines some_rows(const Vector& weights) {
    if (!has_leverage_ && probe().has_rare_columns) {
      const Moments& moments = risk_.moments();
      const Vector metric = moments.variance.unaryExpr(&inverse_or_zero);
      leverage_ = 1 + risk_.X.row_norms(risk_.context, metric, moments.mean).array();
      has_leverage_ = true;
    }
    const double sum = has_leverage_ ? weights.dot(leverage_) : weights.sum();
    const double density = rows_ / total(risk_.samples.communicator(), sum);
    // Each stretch has its own generator, so that the sample does not depend on the threads.
    const std::uint64_t seed = random_();
    std::vector<WeightedLines> parts(1 + weights.size() / stretch);
    const Index workers = risk_.context.workers_for(3 * double(weights.size()));
    risk_.context.for_blocks({0, std::ssize(parts)}, 1, workers, [&](Range part, Index) {
      const Range rows = Range{0, weights.size()}.piece(part.begin, std::ssize(parts));
      parts[part.begin] = draw(weights, rows, density, Random(Random(seed + part.begin)()));
    });
    WeightedLines all;
    for (const WeightedLines& part : parts) {
      all.lines.insert(all.lines.end(), part.lines.begin(), part.lines.end());
      all.weights.insert(all.weights.end(), part.weights.begin(), part.weights.end());
    }
    return all;
  }

  WeightedLines draw(const Vector& weights, Range rows, double density, Random random) const {
    WeightedLines drawn;
    double reached = 0;
    double stratum = 0;
    double next = random.uniform();
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double chance = density * weights[i] * (has_leverage_ ? leverage_[i] : 1);
      if (chance >= 1) {
        drawn.add(i, weights[i]);
        continue;
      }
      double hits = 0;  // 2 for some rows that straddle two strata
      for (reached += chance; reached > next; next = ++stratum + random.uniform()) ++hits;
      if (hits > 0) drawn.add(i, hits * weights[i] / chance);
    }
    return drawn;
  }

  const Risk& risk_;
  Random random_;
  Index blocks_;
  double rows_;
  bool in_floats_;
  bool has_leverage_ = false;
  Vector leverage_;
  std::optional<ColumnProbe> probe_;
};

}  // namespace fenchel::detail
