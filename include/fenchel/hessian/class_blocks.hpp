// A block-diagonal preconditioner for the multinomial risk plus a ridge, in single precision. The
// block of class c is [X 1]' S diag(h_c) [X 1] + ridge. With the intercept eliminated, that is the
// scatter of the rows about their mean under the weights S h_c.
//
// Each class has its own mean, which lies among its own rows and far from the mean of X. The
// scatters are at first multiples of the one of X, as in K-FAC (Martens and Grosse 2015). Classes
// of about the same total curvature then share a factor, so a thousand cost no more than a few.
// Where classes spread in different directions, each can be given a scatter of its own.
#pragma once

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "fenchel/core/random.hpp"
#include "fenchel/hessian/costs.hpp"
#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

class ClassBlocks {
 public:
  ClassBlocks(const Risk& risk, std::uint64_t seed)
      : risk_(risk),
        random_(seed),
        mean_(risk.has_intercept ? risk.moments().mean : Vector::Zero(risk.p())),
        unit_(Eigen::ArrayXd::NullaryExpr(risk.p(), [&](Index j) {
          const double spread = risk.moments().spread(j, risk.has_intercept);
          return spread > 0 ? std::sqrt(spread) : 1;
        })) {}

  // Of `separate`, where a class has curvature in this many rows; infinite if there is no room.
  double cost_to_separate(double rows) const {
    const Shape& shape = risk_.X.shape();
    const auto k = double(risk_.k());
    if (4 * k * double(shape.cols) * double(shape.cols) > shape.factor_bytes()) return infinity;
    return k * cost::class_block(shape, std::min(rows, own_rows * double(shape.cols)));
  }

  // Gives each class a scatter of its own, at these slopes. It has to follow `centre`.
  void separate(const Matrix& slopes, const PerItem& ridge) {
    groups_.clear();
    is_shared_ = false;
    std::vector<WeightedLines> rows;
    for (std::int32_t c = 0; c < risk_.k(); ++c) {
      const Eigen::ArrayXd u = slopes.col(c).cwiseAbs();
      rows.push_back(sampled_rows(u * (1 - u), own_rows));
      groups_[c].classes = {c};
      risk_.context.count_work(cost::class_block(risk_.X.shape(), double(rows[c].size())));
    }
    const Index workers = std::min(risk_.context.workers_for(cost()), risk_.k());
    risk_.context.for_blocks({0, risk_.k()}, 1, workers, [&](Range one, Index) {
      const Index c = one.begin;
      factorise(groups_.at(c),
                scatter(rows[c], {0, rows[c].size()}, means_.col(c)) + shared_floor * shared_,
                totals_[c], ridge);
    });
  }

  // Groups the classes by their total curvature, unless they are separate. A factor is kept for as
  // long as it has classes.
  void regroup(const RowVector& curvature, const PerItem& ridge) {
    totals_ = curvature.cwiseMax(least_share * curvature.maxCoeff());
    if (!is_shared_) return;
    if (shared_.size() == 0) build_shared();
    Eigen::ArrayXd levels = totals_.array().log() / std::log(level_ratio);
    if (levels.maxCoeff() - levels.minCoeff() < level_span) {
      levels.setConstant(levels.mean());
    } else {
      levels = level_span * (levels / level_span).round();
    }
    for (auto& [level, group] : groups_) group.classes.clear();
    for (std::int32_t c = 0; c < risk_.k(); ++c)
      groups_[std::lround(levels[c])].classes.push_back(c);
    std::erase_if(groups_, [](const auto& entry) { return entry.second.classes.empty(); });
    for (auto& [level, group] : groups_) {
      if (group.factor.size() > 0) continue;
      risk_.context.count_work(cost::class_block(risk_.X.shape(), 0));
      factorise(group, shared_, typical_share * std::pow(level_ratio, double(level)), ridge);
    }
  }

  // Shared factors are cheap enough to follow the ridge. Separate ones stay until they slow the
  // fit.
  void forget_ridge() {
    if (is_shared_) groups_.clear();
  }

  // Takes each class's mean from `sums`, an estimate of [X 1]' S h. Curvature that this has missed
  // is put at the mean of X. It has to follow `regroup`.
  void centre(const Model& sums) {
    if (!risk_.has_intercept) {
      means_.setZero(risk_.p(), risk_.k());
      return;
    }
    const RowVector seen = sums.intercept();
    totals_ = seen.cwiseMax(totals_ / 2);
    means_ = sums.coef();
    for (Index c = 0; c < risk_.k(); ++c)
      means_.col(c) = (means_.col(c) + (totals_[c] - seen[c]) * mean_) / totals_[c];
  }

  // The share of what `apply` gives that makes a Newton step where all rows have one curvature.
  double step_scale() const { return is_shared_ ? typical_share : 1; }

  // About the number of coefficients that the data decide, and not the ridge.
  double degrees_of_freedom() const {
    double total = 0;
    for (const auto& [level, group] : groups_)
      total += group.degrees_of_freedom * double(group.classes.size());
    return total;
  }

  // Of `apply`. Separate factors are each read for one vector, at the speed of memory.
  double cost() const {
    return (is_shared_ ? 0.04 : 0.2) * double(risk_.p()) * double(risk_.p() * risk_.k());
  }

  // Turns a gradient into minus a step.
  void apply(Model& gradient) const {
    risk_.context.count_work(cost());
    const Index workers = std::min(risk_.context.workers_for(cost()), risk_.k());
    Eigen::MatrixXd coef = gradient.coef();
    RowVector intercept = gradient.intercept();
    risk_.context.parallel(workers, [&](Index worker) {
      Range share = Range{0, risk_.k()}.piece(worker, workers);
      for (const auto& [level, group] : groups_) {
        const Index size = std::ssize(group.classes);
        const Range own{std::max<Index>(share.begin, 0), std::min(share.end, size)};
        if (own.size() > 0)
          solve(group, std::span(group.classes).subspan(own.begin, own.size()), coef, intercept);
        share = {share.begin - size, share.end - size};
      }
    });
    gradient.coef() = coef;
    gradient.intercept() = intercept;
  }

 private:
  // To a column, in the scatter of one class. Rows are chosen by their curvature, so few are
  // enough.
  static constexpr double own_rows = 4;
  static constexpr double least_rows = 400;
  // Of the shared scatter, in each class's own. It stands for the rows that gain curvature later.
  static constexpr float shared_floor = 0.005F;
  // A few rows hold most of a class's curvature, so most directions have only this share of the
  // mean.
  static constexpr double typical_share = 0.3;
  // Factors are made for total curvatures that are powers of this ratio, and one serves classes
  // that are this many powers apart.
  static constexpr double level_ratio = 2;
  static constexpr double level_span = 3;
  // Of the largest class's curvature. It bounds the number of factors, and the steps of a lost
  // class.
  static constexpr double least_share = 1e-4;
  // On a diagonal of 1. It is about the rounding of a factor in floats.
  static constexpr double least_jitter = 1e-6;

  struct Group {
    Indices classes;
    Vector scale;            // that gives the block a diagonal of 1
    Eigen::MatrixXf factor;  // of the scaled block
    double degrees_of_freedom = 0;
  };

  // Systematic sampling of the rows, in proportion to their weight times `curvature`. The weights
  // that they get sum to about 1.
  WeightedLines sampled_rows(Vector curvature, double rows_to_a_column) {
    risk_.samples.weights().scale({curvature.data(), curvature.size(), 1});
    curvature *= inverse_or_zero(curvature.sum());
    const double threshold = 1 / (rows_to_a_column * double(risk_.p()) + least_rows);
    WeightedLines rows;
    double reached = random_.uniform();
    for (Index i = 0; i < curvature.size(); ++i) {
      reached += std::min(curvature[i] / threshold, 1.0);
      if (reached < 1) continue;
      reached -= 1;
      rows.add(i, std::max(curvature[i], threshold));
    }
    return rows;
  }

  // The lower triangle of the sum of weight x x' over a part of the rows, with x = (row - centre) /
  // unit.
  Eigen::MatrixXf scatter(const WeightedLines& rows, Range part, const Vector& centre) const {
    constexpr Index panel_rows = 256;  // enough for BLAS to run at full speed
    const Index p = risk_.p();
    const RowScaling scaling{centre, 1 / unit_, 1, true};
    auto sum = zeros<Eigen::MatrixXf>(p, p);
    Eigen::MatrixXf panel(p, panel_rows);
    for (Index first = part.begin; first < part.end; first += panel_rows) {
      risk_.context.poll();
      const Index count = std::min(panel_rows, part.end - first);
      risk_.X.lines()->rows_as_floats(std::span(rows.lines).subspan(first, count), scaling,
                                      panel.data());
      for (Index r = 0; r < count; ++r) panel.col(r) *= float(std::sqrt(rows.weights[first + r]));
      blas::syrk(p, count, panel.data(), sum.data());
    }
    return sum;
  }

  void build_shared() {
    const WeightedLines rows = sampled_rows(Vector::Ones(risk_.n()), cost::shared_block_rows);
    risk_.context.count_work(cost::class_block(risk_.X.shape(), double(rows.size())));
    const Index workers = risk_.X.lines()->workers(risk_.context, 1, risk_.p() * risk_.p() / 2);
    PerWorker<Eigen::MatrixXf> sums(workers, [] { return Eigen::MatrixXf(); });
    risk_.context.parallel(workers, [&](Index worker) {
      sums[worker] = scatter(rows, Range{0, rows.size()}.piece(worker, workers), mean_);
    });
    shared_ = sums.total();
    // The sample may have missed the few rows of a rare column. The true diagonal is 1.
    shared_.diagonal() = (shared_.diagonal().array() < 0.5F).select(1, shared_.diagonal());
  }

  // Of `total` times the scatter, plus the ridge.
  void factorise(Group& group, const Eigen::MatrixXf& scatter, double total,
                 const PerItem& ridge) const {
    const Index p = risk_.p();
    const Eigen::ArrayXd l2 = Eigen::ArrayXd::NullaryExpr(p, [&](Index j) { return ridge[j]; });
    const Eigen::ArrayXd diagonal = scatter.diagonal().cast<double>();
    group.scale = (total * unit_.square() * diagonal + l2).rsqrt();
    const Eigen::VectorXf scale =
        (diagonal > 0).select(std::sqrt(total) * unit_ * group.scale.array(), 0).cast<float>();
    group.factor.resize(p, p);
    for (double jitter = least_jitter;; jitter *= 10) {
      risk_.context.poll();
      for (Index j = 0; j < p; ++j)
        group.factor.col(j).tail(p - j) =
            scale[j] * scatter.col(j).tail(p - j).cwiseProduct(scale.tail(p - j));
      group.factor.diagonal().setConstant(float(1 + jitter));
      const Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>> in_place(group.factor);
      if (in_place.info() == Eigen::Success || jitter > 1) break;
    }
    const Eigen::ArrayXd roots = group.factor.diagonal().cast<double>().cwiseQuotient(group.scale);
    group.degrees_of_freedom = 1 + (1 - l2 / roots.square()).max(0.0).sum();
  }

  // Each class's gradient is brought to the size 1, so that floats hold it.
  void solve(const Group& group, std::span<const std::int32_t> classes, Eigen::MatrixXd& coef,
             RowVector& intercept) const {
    Eigen::MatrixXf x(risk_.p(), std::ssize(classes));
    Vector sizes(x.cols());
    for (Index e = 0; const Index c : classes) {
      coef.col(c) = (coef.col(c) - intercept[c] * means_.col(c)).cwiseProduct(group.scale);
      sizes[e] = coef.col(c).lpNorm<Eigen::Infinity>();
      x.col(e) = (inverse_or_zero(sizes[e]) * coef.col(c)).cast<float>();
      ++e;
    }
    const auto substitute = [&](auto&& right) {
      group.factor.triangularView<Eigen::Lower>().solveInPlace(right);
      group.factor.transpose().triangularView<Eigen::Upper>().solveInPlace(right);
    };
    x.cols() == 1 ? substitute(x.col(0)) : substitute(x);
    for (Index e = 0; const Index c : classes) {
      coef.col(c) = sizes[e] * x.col(e).cast<double>().cwiseProduct(group.scale);
      intercept[c] = intercept[c] * inverse_or_zero(step_scale() * totals_[c]) -
                     means_.col(c).dot(coef.col(c));
      ++e;
    }
  }

  const Risk& risk_;
  Random random_;
  Vector mean_;          // of X, or 0 without an intercept
  Eigen::ArrayXd unit_;  // the size of each column about that
  bool is_shared_ = true;
  Eigen::MatrixXf shared_;
  std::map<Index, Group> groups_;  // by level of curvature, or by class
  Eigen::MatrixXd means_;          // a column for each class
  RowVector totals_;               // the curvature in each intercept
};

}  // namespace fenchel::detail
