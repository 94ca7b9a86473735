// A cheap model of the multinomial risk around one point, from the (row, class) pairs that have
// curvature there. Where row i has the probabilities q and a step changes its scores by d, the
// risk changes by its linear part plus
//
//   sum_i s_i [log sum_c q_ic exp(d_ic) - sum_c q_ic d_ic].
//
// The model keeps the linear part exactly. Of the rest it keeps each pair whose mass s_i q_ic is
// above a threshold, and each other pair with the probability mass / threshold, at the threshold's
// mass. Rows of high leverage have a lower threshold. This is the importance sampling of Xu, Yang,
// Roosta, Re and Mahoney (2016), on pairs in place of rows. The model is convex, and unlike a
// quadratic it knows that curvature is exponential in the scores, so it holds over far longer
// steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "fenchel/core/random.hpp"
#include "fenchel/hessian/costs.hpp"
#include "fenchel/matrix/local/float_kernels.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class SampledSoftmax {
 public:
  // For each row, its squared norm in units of the columns' deviations, over the median row's. It
  // stands in for leverage: a step moves the scores of long rows and of rare columns the most.
  static Vector leverage_of(const Risk& risk) {
    constexpr double least_share = 0.01;  // of the mean variance: the ridge holds smaller columns
    constexpr double most = 1e6;          // so that masses stay in the range of floats
    const Moments& moments = risk.moments();
    const Vector variance = moments.variance.array() + least_share * moments.variance.mean();
    const Vector norms =
        risk.X.row_norms(risk.context, variance.unaryExpr(&inverse_or_zero), moments.mean);
    Vector sorted = norms;
    std::nth_element(sorted.begin(), sorted.begin() + sorted.size() / 2, sorted.end());
    const Eigen::ArrayXd ratios = norms * inverse_or_zero(sorted[sorted.size() / 2]);
    return (ratios > 1).select(ratios.min(most), 1);
  }

  // Each row has a generator of its own, so the sample does not depend on the number of threads.
  SampledSoftmax(const Risk& risk, const Matrix& slopes, const Vector& leverage, double threshold,
                 std::uint64_t seed)
      : risk_(risk),
        threshold_(threshold),
        scaling_(scaling_of(risk)),
        height_(std::clamp<Index>(block_bytes / (4 * risk.p()), 16, 256)),
        shares_(risk.X.lines()->workers(risk.context, 1 + risk.k() / 8, risk.p() * risk.k() / 2)) {
    risk.context.count_work(2 * double(slopes.size()));
    risk.context.parallel(std::ssize(shares_), [&](Index worker) {
      sample(slopes, leverage, Range{0, risk.n()}.piece(worker, std::ssize(shares_)), seed,
             shares_[worker]);
    });
    for (const auto& share : shares_) {
      for (const Block& block : share) {
        pairs_ += double(block.masses.size());
        rows_ += double(block.rows.size());
      }
    }
  }

  // Of one call of `evaluate`, in the units of `cost`.
  double cost() const {
    const auto p = double(risk_.p());
    return pairs_ * (10 + 0.08 * p) + rows_ * p * (scaling_ ? 0.4 : 0.15) +
           5 * p * double(risk_.k());
  }
  double pairs() const { return pairs_; }

  // Returns the model's value after this step, and writes its gradient, both less the linear part.
  double evaluate(const Model& step, Model& gradient) const {
    gradient = step;
    if (scaling_) {
      for (Index j = 0; j < risk_.p(); ++j) {
        gradient.intercept() += scaling_->mean[j] * step.coef().row(j);
        gradient.coef().row(j) /= scaling_->inverse[j];
      }
    }
    const Eigen::MatrixXf by_class = gradient.coef().cast<float>();
    const RowVector intercept = gradient.intercept();
    return correlate(gradient, [&](const Block& block, Scratch& scratch) {
      for_classes(block, scratch, [&](Index c, Range own, const PickedRows& rows) {
        rows.multiply(&by_class(0, c), &scratch.values[own.begin]);
        for (Index e = own.begin; e < own.end; ++e)
          scratch.terms[e] = scratch.values[e] + intercept[c];
      });
      return change_masses(block, scratch.terms, scratch.by_row);
    });
  }

  // [X 1]' h, where h has the model's curvature in each pair's own score.
  Model curvature_sums() const {
    Model sums = risk_.zero_model();
    correlate(sums, [&](const Block& block, Scratch& scratch) {
      Eigen::ArrayXd totals = Eigen::ArrayXd::Zero(std::ssize(block.rows));
      for (Index e = 0; e < std::ssize(block.masses); ++e)
        totals[block.places[e]] += block.masses[e];
      for (Index e = 0; e < std::ssize(block.masses); ++e)
        scratch.terms[e] = block.masses[e] * (1 - block.masses[e] / totals[block.places[e]]);
      return 0.0;
    });
    return sums;
  }

 private:
  // The rows of a block are read once for each of their pairs, from the second-level cache.
  static constexpr Index block_bytes = 200'000;
  // A row that is kept gets at least one pair beside its likeliest, and at least this many if it is
  // quite unsure of its class. With fewer, its curvature would be too low on average.
  static constexpr double fewest_pairs = 8;

  // Some rows, and their pairs in the order of the classes. Masses are in units of the threshold.
  struct Block {
    Indices rows;
    Indices likeliest;                 // for each row, the pair of its likeliest class
    Indices starts;                    // of each class's pairs, and their end
    std::vector<std::uint8_t> places;  // of each pair's row in `rows`
    std::vector<float> masses;
  };
  struct Pair {
    std::int32_t label;
    std::uint8_t place;
    float mass;
  };
  struct Scratch {
    std::vector<float> copies;  // of the rows, where they have to be converted
    std::vector<const float*> rows;
    Eigen::ArrayXf values;  // for each pair, as the products have it
    Eigen::ArrayXd terms;   // and in double
    Eigen::ArrayX3d by_row;
  };

  // Floats are read where they lie, unless a column's mean would drown its deviation or its size
  // would leave their range. All other rows are standardised as they are converted.
  static std::optional<RowScaling> scaling_of(const Risk& risk) {
    constexpr double most_mean = 30;
    constexpr double most_size = 1e8;
    const Moments& moments = risk.moments();
    const Eigen::ArrayXd deviation = moments.variance.array().sqrt();
    const Eigen::ArrayXd mean = moments.mean;
    const auto is_tame = mean.abs() <= most_mean * deviation && deviation < most_size &&
                         (deviation > 1 / most_size || deviation == 0);
    if (risk.X.lines()->row_of_floats(0) && is_tame.all()) return std::nullopt;
    return RowScaling{mean, (deviation > 0).select(1 / deviation, 1), 1, true};
  }

  void sample(const Matrix& slopes, const Vector& leverage, Range rows, std::uint64_t seed,
              std::vector<Block>& blocks) const {
    std::vector<Pair> pairs;
    Block block;
    Eigen::ArrayXd q(risk_.k());
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index truth = risk_.samples.class_of(i);
      q = slopes.row(i);
      double rest = -q[truth];  // of the classes beside the likeliest
      q[truth] += 1;
      Index top = truth;
      if (rest > 0.5) rest = 1 - q.maxCoeff(&top);
      // A light row is left out or made heavier, and then its classes are sampled systematically.
      const double own = risk_.samples.weights()[i] * leverage[i] / threshold_;
      const double weight = std::max(own, (1 + (fewest_pairs - 1) * rest) / rest);
      Random random(seed + std::uint64_t(i));
      if (random.uniform() * weight < own) {
        const auto place = std::uint8_t(block.rows.size());
        block.rows.push_back(std::int32_t(i));
        block.likeliest.push_back(std::int32_t(pairs.size()));
        pairs.push_back(
            {std::int32_t(top), place, float(weight * std::exchange(q[top], 0) / leverage[i])});
        double reached = random.uniform();
        for (std::int32_t c = 0; c < risk_.k(); ++c) {
          const double mass = weight * q[c];
          reached += std::min(mass, 1.0);
          if (reached < 1) continue;
          reached -= 1;
          pairs.push_back({c, place, float(std::max(mass, 1.0) / leverage[i])});
        }
      }
      if (std::ssize(block.rows) < height_ && (i + 1 < rows.end || pairs.empty())) continue;
      risk_.context.poll();
      sort_into(block, pairs);
      blocks.push_back(std::exchange(block, {}));
      pairs.clear();
    }
  }

  void sort_into(Block& block, const std::vector<Pair>& pairs) const {
    block.starts.resize(risk_.k() + 1);
    for (const Pair& pair : pairs) ++block.starts[pair.label + 1];
    std::partial_sum(block.starts.begin(), block.starts.end(), block.starts.begin());
    block.places.resize(pairs.size());
    block.masses.resize(pairs.size());
    Indices next = block.starts;
    const Indices likeliest = block.likeliest;
    for (std::int32_t e = 0; const Pair& pair : pairs) {
      const std::int32_t to = next[pair.label]++;
      block.places[to] = pair.place;
      block.masses[to] = pair.mass;
      if (likeliest[pair.place] == e++) block.likeliest[pair.place] = to;
    }
  }

  // Calls job(class, its pairs, their rows) for each class that the block has.
  template <class Job>
  void for_classes(const Block& block, const Scratch& scratch, Job job) const {
    for (Index c = 0; c < risk_.k(); ++c) {
      const Range own{block.starts[c], block.starts[c + 1]};
      const auto picks = std::span(block.places).subspan(own.begin, own.size());
      if (own.size() > 0) job(c, own, PickedRows(scratch.rows.data(), picks, risk_.p()));
    }
  }

  void load(const Block& block, Scratch& scratch) const {
    const Index p = risk_.p();
    const Lines& X = *risk_.X.lines();
    if (scaling_) {
      scratch.copies.resize(height_ * p);
      X.rows_as_floats(block.rows, *scaling_, scratch.copies.data());
    }
    scratch.rows.resize(block.rows.size());
    for (Index r = 0; r < std::ssize(block.rows); ++r)
      scratch.rows[r] = scaling_ ? &scratch.copies[r * p] : X.row_of_floats(block.rows[r]);
    scratch.values.resize(std::ssize(block.masses));
    scratch.terms.resize(std::ssize(block.masses));
  }

  // One read of the sampled rows. `out` becomes [X 1]' times the terms that `visit` leaves for each
  // block's pairs, and what it returns is added up.
  double correlate(Model& out, const std::function<double(const Block&, Scratch&)>& visit) const {
    const Index p = risk_.p();
    const Index k = risk_.k();
    const Index workers = std::ssize(shares_);
    risk_.context.count_reads(cost() / cost::pass(risk_.X.shape(), k) *
                              double(risk_.X.shape().entries));
    PerWorker<Eigen::MatrixXf> products(workers, [&] { return zeros<Eigen::MatrixXf>(p, k); });
    PerWorker<RowVector> sums(workers, [&] { return zeros<RowVector>(1, k + 1); });
    risk_.context.parallel(workers, [&](Index worker) {
      Scratch scratch;
      for (const Block& block : shares_[worker]) {
        risk_.context.poll();
        load(block, scratch);
        sums[worker][k] += visit(block, scratch);
        scratch.values = scratch.terms.cast<float>();
        for_classes(block, scratch, [&](Index c, Range own, const PickedRows& rows) {
          rows.multiply_transposed(&scratch.values[own.begin], &products[worker](0, c));
          for (Index e = own.begin; e < own.end; ++e) sums[worker][c] += scratch.values[e];
        });
      }
    });
    const RowVector total = threshold_ * sums.total();
    out.coef() = threshold_ * products.total().cast<double>();
    for (Index j = 0; j < p && scaling_; ++j)
      out.coef().row(j) =
          out.coef().row(j) / scaling_->inverse[j] + scaling_->mean[j] * total.head(k);
    out.intercept() = total.head(k) * double(risk_.has_intercept);
    return total[k];
  }

  // Replaces the change of each pair's score by the change of its mass, and returns the value. That
  // of a row's likeliest class is minus the sum of the others, which does not cancel when the row
  // is sure.
  static double change_masses(const Block& block, Eigen::ArrayXd& terms, Eigen::ArrayX3d& by_row) {
    constexpr double largest = 300;  // an exponent that settles any row, and is far from overflow
    const auto pairs = terms.size();
    const auto rows = std::ssize(block.rows);
    by_row.setZero(rows, 3);
    auto reference = by_row.col(0);
    auto before = by_row.col(1);
    auto after = by_row.col(2);
    for (Index r = 0; r < rows; ++r) reference[r] = terms[block.likeliest[r]];
    for (Index e = 0; e < pairs; ++e) terms[e] -= reference[block.places[e]];
    const Eigen::Map<const Eigen::ArrayXf> masses(block.masses.data(), pairs);
    double value = -(terms.min(largest) * masses.cast<double>()).sum();
    terms = terms.max(-largest).min(largest).exp();
    for (Index e = 0; e < pairs; ++e) {
      before[block.places[e]] += block.masses[e];
      after[block.places[e]] += block.masses[e] * (terms[e] - 1);
    }
    value += (before * (after / before).log1p()).sum();
    after += before;
    before /= after;
    after.setZero();
    for (Index e = 0; e < pairs; ++e)
      terms[e] = block.masses[e] * (terms[e] * before[block.places[e]] - 1);
    for (Index r = 0; r < rows; ++r) terms[block.likeliest[r]] = 0;
    for (Index e = 0; e < pairs; ++e) after[block.places[e]] -= terms[e];
    for (Index r = 0; r < rows; ++r) terms[block.likeliest[r]] = after[r];
    return value;
  }

  const Risk& risk_;
  double threshold_;
  std::optional<RowScaling> scaling_;
  Index height_;
  std::vector<std::vector<Block>> shares_;  // of each worker
  double pairs_ = 0;
  double rows_ = 0;
};

}  // namespace fenchel::detail
