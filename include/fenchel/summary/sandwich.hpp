// Covariances that need no model of the noise (Huber 1967; White 1980; Liang and Zeger 1986).
#pragma once

#include <algorithm>
#include <vector>

#include "fenchel/risk/risk.hpp"

namespace fenchel::detail {

// Groups of rows whose errors may be correlated. Without labels, each row is on its own.
class Clusters {
 public:
  Clusters(const Risk& risk, const Values& labels) {
    if (!labels.given()) return;
    require(std::ssize(labels.values) == risk.n(), "clusters has ", labels.values.size(),
            " entries, but X has ", risk.n(), " rows");
    std::vector<bool> has_weight(risk.n());
    for (Index i = 0; i < risk.n(); ++i) {
      const double label = labels.values[i];
      require(label >= 0 && label < double(risk.n()) && label == std::floor(label),
              "clusters must be whole numbers from 0 to the number of rows less 1, but entry ", i,
              " is ", label);
      const Index code = codes_.emplace_back(std::int32_t(label));
      slots_ = std::max(slots_, code + 1);
      if (risk.samples.weights()[i] > 0) has_weight[code] = true;
    }
    count_ = std::ranges::count(has_weight, true);
    require(count_ > 1, "clusters has one cluster, and clustered errors need at least two");
  }

  // Of those that have any weight; 0 without labels.
  Index count() const { return count_; }

  // Replaces each row by the sum over its cluster.
  void pool(Matrix& rows) const {
    if (codes_.empty()) return;
    Matrix sums = Matrix::Zero(slots_, rows.cols());
    for (Index i = 0; i < rows.rows(); ++i) sums.row(codes_[i]) += rows.row(i);
    for (Index i = 0; i < rows.rows(); ++i) rows.row(i) = sums.row(codes_[i]);
  }

 private:
  Indices codes_;
  Index slots_ = 0;
  Index count_ = 0;
};

// Each sample's term of the risk's gradient, as a linear map G from the variables to the samples.
class ScoreResiduals {
 public:
  ScoreResiduals(const Risk& risk, Matrix slopes) : risk_(risk), slopes_(std::move(slopes)) {
    risk.samples.weights().scale(view(slopes_));
  }

  // G times these columns. A pass sees them as one model with all their outputs side by side.
  Matrix times(const Matrix& columns) const {
    const Index count = columns.cols();
    Matrix products = Matrix::Zero(risk_.n(), count);
    const auto visit = [&](Range rows, View block, Index) {
      add_to_rows(block, &columns.coeffRef(risk_.p() * risk_.k(), 0));
      for (Index c = 0; c < risk_.k(); ++c) {
        rows_of(products, rows).array() += block.middleCols(c * count, count).array().colwise() *
                                           slopes_.col(c).segment(rows.begin, rows.size()).array();
      }
    };
    risk_.X.pass(risk_.context, {risk_.k() * count, columns.data(), nullptr, visit});
    return products;
  }

  // G' times these columns.
  Matrix transposed_times(const Matrix& columns) const {
    const Index count = columns.cols();
    Matrix products((risk_.p() + 1) * risk_.k(), count);
    const auto visit = [&](Range rows, View block, Index) {
      for (Index c = 0; c < risk_.k(); ++c) {
        block.middleCols(c * count, count) =
            rows_of(columns, rows).array().colwise() *
            slopes_.col(c).segment(rows.begin, rows.size()).array();
      }
    };
    risk_.X.pass(risk_.context, {risk_.k() * count, nullptr, products.data(), visit});
    blas::gemm(1, slopes_.transpose(), columns, 0, products.bottomRows(risk_.k()));
    return products;
  }

 private:
  const Risk& risk_;
  Matrix slopes_;
};

// As `sandwich` below, for Cox's loss (Lin and Wei 1989), whose terms are its score residuals.
inline Matrix survival_sandwich(const Risk& risk, const Hazards& hazards, const Matrix& bread,
                                const Clusters& clusters) {
  Matrix influences(risk.n(), bread.cols());
  Model direction = risk.zero_model();
  for (Index t = 0; t < bread.cols(); ++t) {
    direction.all() = bread.col(t);
    influences.col(t) = hazards.score_residuals(flat(risk.moves_of(direction)));
  }
  risk.samples.weights().scale(view(influences));
  Matrix pooled = influences;
  clusters.pool(pooled);
  Matrix covariance(bread.cols(), bread.cols());
  blas::gemm(1, influences.transpose(), pooled, 0, covariance);
  return covariance;
}

// B' M B, where the bread B has some columns of the Hessian's inverse, and M sums the outer
// products of the clusters' gradients. Passes over X apply M, so that it is never formed.
inline Matrix sandwich(const Risk& risk, const Matrix& slopes, const Matrix& bread,
                       const Clusters& clusters) {
  const ScoreResiduals residuals(risk, slopes);
  const double bytes_each = 8 * double(risk.n()) * double(risk.k() + 2);
  const auto at_once = Index(std::clamp(risk.X.shape().factor_bytes() / bytes_each, 1.0, 64.0));
  Matrix covariance(bread.cols(), bread.cols());
  for (Index first = 0; first < bread.cols(); first += at_once) {
    const Index count = std::min(at_once, bread.cols() - first);
    Matrix influences = residuals.times(bread.middleCols(first, count));
    clusters.pool(influences);
    blas::gemm(1, bread.transpose(), residuals.transposed_times(influences), 0,
               covariance.middleCols(first, count));
  }
  return covariance;
}

}  // namespace fenchel::detail
