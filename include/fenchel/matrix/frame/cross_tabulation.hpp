// The Gram matrix of a frame of numbers and factors. Two factors make a table of weights, a factor
// and the numbers make sums by level, and only the numbers are multiplied.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "fenchel/matrix/frame/frame_lines.hpp"
#include "fenchel/matrix/local/disjoint_columns.hpp"

namespace fenchel {

class CrossTabulation {
 public:
  // `apart` is empty, or the columns of one factor. If `centre` is given, it is taken from the
  // numbers, and not from the factors.
  CrossTabulation(const FrameLines& X, Range apart, const double* centre)
      : X_(X), apart_(apart), centre_(centre), size_(X.cols() + 1 - apart.size()) {
    for (Index b = 0; b < std::ssize(X.blocks()); ++b) {
      if (X.blocks()[b].kind == FrameBlock::Kind::numbers) {
        numbers_.push_back(b);
      } else if (apart.size() > 0 && X.columns_of(b).begin == apart.begin) {
        set_apart_ = b;
      } else {
        factors_.push_back(b);
      }
    }
    width_ = std::ssize(numbers_) + 1;
    padded_ = (width_ + simd::width - 1) / simd::width * simd::width;
  }

  CrossTab of(const Context& context, const WeightedLines& rows) const {
    const auto blocks = double(X_.blocks().size());
    const Index workers =
        cross_tab_workers(context, X_, (10 + blocks * blocks / 4) * double(rows.size()), size_);
    PerWorker<Sums> sums(workers, [&] {
      return Sums{CrossTab(size_, apart_.size()), zeros(X_.cols(), factors() > 0 ? padded_ : 0),
                  zeros<Symmetric>(width_, width_)};
    });
    context.for_blocks({0, rows.size()}, run_rows, workers, [&](Range run, Index worker) {
      add_run({&rows.lines[run.begin], run.size()}, &rows.weights[run.begin], sums[worker]);
    });
    return gathered(sums.total());
  }

 private:
  static constexpr Index run_rows = 256;
  using Columns = Eigen::Array<std::int32_t, Eigen::Dynamic, Eigen::Dynamic>;

  struct Sums {
    CrossTab pairs;    // of factors
    Matrix by_column;  // of [numbers 1], for each level
    Symmetric numbers;

    void operator+=(const Sums& other) {
      pairs += other.pairs;
      by_column += other.by_column;
      numbers += other.numbers;
    }
  };

  Index factors() const { return std::ssize(factors_) + Index{set_apart_ >= 0}; }
  // Of a column, or of the intercept's, among those that are not set apart.
  Index place(Index column) const { return column < apart_.end ? column : column - apart_.size(); }
  Index number_column(Index a) const {
    return a + 1 < width_ ? X_.columns_of(numbers_[a]).begin : X_.cols();
  }

  void add_run(Selection rows, const double* weights, Sums& sums) const {
    const Matrix weighted = add_numbers(rows, weights, sums.numbers);
    Columns columns(rows.size, factors());
    for (Index f = 0; f < factors(); ++f) {
      const Index b = f < std::ssize(factors_) ? factors_[f] : set_apart_;
      const FrameBlock& block = X_.blocks()[b];
      auto own = columns.col(f);
      block.codes(rows, own.data());
      for (Index r = 0; r < rows.size && !block.levels.empty(); ++r) own[r] = block.levels[own[r]];
      own = (own < 0).select(own, own + std::int32_t(X_.columns_of(b).begin));
    }
    Indices ones(factors() + 1);
    // A row at a time, since the sums of one factor or one pair would wait for each other.
    for (Index r = 0; r < rows.size && factors() > 0; ++r) {
      Index count = 0;
      for (Index f = 0; f < std::ssize(factors_); ++f) {
        ones[count] = columns(r, f);
        count += Index{columns(r, f) >= 0};
      }
      const auto add_numbers_to = [&](Index column) {
        double* sum = &sums.by_column(column, 0);
        for (Index a = 0; a < padded_; a += simd::width)
          simd::store(sum + a, simd::load(sum + a) + simd::load(&weighted(r, a)));
      };
      for (Index f = 0; f < count; ++f) {
        add_numbers_to(ones[f]);
        ones[f] = std::int32_t(place(ones[f]));
      }
      const double weight = weights[r];
      for (Index f = 0; f + 1 < count; ++f) {
        double* column = &sums.pairs.others(0, ones[f]);
        for (Index g = f + 1; g < count; ++g) column[ones[g]] += weight;
      }
      const Index apart = set_apart_ < 0 ? -1 : columns(r, factors() - 1);
      if (apart < 0) continue;
      add_numbers_to(apart);
      double* of_level = &sums.pairs.by_level(apart - apart_.begin, 0);
      for (Index f = 0; f < count; ++f) of_level[ones[f]] += weight;
    }
  }

  // Returns the rows of [numbers 1], times their weights, if there is a factor to need them.
  Matrix add_numbers(Selection rows, const double* weights, Symmetric& sum) const {
    const Eigen::Map<const Eigen::ArrayXd> weight(weights, rows.size);
    Eigen::MatrixXd values(rows.size, width_);
    for (Index a = 0; a + 1 < width_; ++a) {
      X_.blocks()[numbers_[a]].cells->numbers(rows, &values(0, a));
      if (centre_) values.col(a).array() -= centre_[number_column(a)];
    }
    values.col(width_ - 1).setOnes();
    const Eigen::MatrixXd scaled = values.array().colwise() * weight;
    constexpr Index few = 12;  // columns, on which a call of BLAS costs more than it gains
    if (width_ <= few) {
      for (Index a = 0; a < width_; ++a) {
        for (Index b = a; b < width_; ++b) sum(b, a) += scaled.col(a).dot(values.col(b));
      }
    } else {
      const Matrix panel = values.array().colwise() * Eigen::ArrayXd(weight.sqrt());
      blas::syrk(width_, rows.size, panel.data(), sum.data());
    }
    if (factors() == 0) return {};
    Matrix weighted = Matrix::Zero(rows.size, padded_);
    weighted.leftCols(width_) = scaled;
    return weighted;
  }

  CrossTab gathered(Sums sums) const {
    CrossTab& all = sums.pairs;
    const auto cell = [&](Index i, Index j) -> double& {
      return all.others(std::max(place(i), place(j)), std::min(place(i), place(j)));
    };
    for (Index a = 0; a < width_; ++a) {
      for (Index b = a; b < width_; ++b)
        cell(number_column(a), number_column(b)) = sums.numbers(b, a);
    }
    for (const Index b : factors_) {
      for (Index j = X_.columns_of(b).begin; j < X_.columns_of(b).end; ++j) {
        for (Index a = 0; a < width_; ++a) cell(j, number_column(a)) = sums.by_column(j, a);
        cell(j, j) = sums.by_column(j, width_ - 1);
      }
    }
    for (Index level = 0; level < apart_.size(); ++level) {
      for (Index a = 0; a < width_; ++a)
        all.by_level(level, place(number_column(a))) = sums.by_column(apart_.begin + level, a);
      all.squares[level] = all.by_level(level, size_ - 1);
    }
    return std::move(all);
  }

  const FrameLines& X_;
  Range apart_;
  const double* centre_;
  Index size_;
  std::vector<Index> numbers_;  // blocks
  std::vector<Index> factors_;
  Index set_apart_ = -1;
  Index width_;   // of [numbers 1]
  Index padded_;  // to whole vectors
};

}  // namespace fenchel
