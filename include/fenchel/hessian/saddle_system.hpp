// The Newton system of a linear model in its dual variables a and its heavy coefficients w:
//
//   (E + L L') a - H w = f,    H' a + R w = g,
//
// with H and L from a `SplitKernel`, E the diagonal of inverse curvatures, and R the ridge. Where
// the loss couples the outputs, each row of a and of w also sums to zero.
//
// The preconditioner is the same system with L L' replaced by its diagonal, which leaves a small
// Schur complement R + H' G H to factor, for G = (E + diagonal)^-1. That is a constraint
// preconditioner (Keller, Gould and Wathen 2000). Coupled outputs get only the complement's
// diagonal blocks, one for each output. Short recurrences then break down, so the solver is GMRES.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "fenchel/core/cholesky.hpp"
#include "fenchel/core/gmres.hpp"
#include "fenchel/hessian/split_kernel.hpp"

namespace fenchel::detail {

class SaddleSystem {
 public:
  struct Pair {
    Floats rows;   // a or f
    Floats heavy;  // w or g
  };

  // `compliance` is E on the working rows. It is infinite where a dual variable cannot move.
  SaddleSystem(const Risk& risk, const SplitKernel& kernel, const Floats& compliance,
               double intercept_ridge)
      : context_(risk.context),
        kernel_(kernel),
        H_(kernel.heavy()),
        k_(risk.k()),
        is_coupled_(risk.loss.traits.couples_outputs),
        basis_bytes_(basis_models * 8 * double(std::max(risk.p(), risk.n()) * k_)),
        ridge_(Eigen::ArrayXf::Ones(std::ssize(kernel.heavy_columns()) + 1)),
        diagonal_(kernel.diagonal()(kernel.rows()).cast<float>().replicate(1, compliance.cols())),
        gain_((compliance + diagonal_).inverse()),
        root_gain_(gain_.sqrt()),
        heavy_weights_(Floats::Zero(ridge_.size(), gain_.cols())),
        factors_(k_) {
    ridge_.tail(1) = float(intercept_ridge);
    if (is_coupled_) inverse_total_gain_ = gain_.rowwise().sum().max(1e-30F).inverse();
    k_ == 1 ? factor<1>() : factor<4>();
    if (is_coupled_)
      heavy_weights_.leftCols(k_).colwise() = Eigen::ArrayXf(heavy_weights_.rowwise().sum() / k_);
    heavy_weights_ = (heavy_weights_ > 0).select(heavy_weights_.sqrt().inverse(), 0);
  }

  // A residual's norm is that of G^1/2 f and of g times these: about one over the square root of
  // the complement's diagonal.
  const Floats& heavy_weights() const { return heavy_weights_; }

  // Stops once the residual's norm is under `enough`.
  Pair solve(Pair right, double enough) const {
    const Index size = gain_.size() + heavy_weights_.size();
    Eigen::VectorXf packed(size);
    pack(right, packed);
    Pair image = std::move(right);
    Pair step;
    const auto times = [&](const Eigen::VectorXf& x, Eigen::VectorXf& product) {
      precondition(x, step);
      // The preconditioner's own image of the step is x, so only the difference is computed.
      flat(image.rows) = -flat(diagonal_) * flat(step.rows);
      kernel_.add_light_product(step.rows, image.rows);
      image.heavy.setZero();
      if (is_coupled_) {
        image.heavy = step.heavy.colwise() * ridge_ - heavy_part(x);
        H_.add_transposed(context_, step.rows, image.heavy);
      }
      pack(image, product);
      product += x;
    };
    const Index memory =
        std::clamp(Index(basis_bytes_ / 4 / double(size)), least_memory, most_products);
    precondition(Gmres(context_, size, memory).solve(times, packed, enough, most_products), step);
    return step;
  }

 private:
  static constexpr Index most_products = 200;
  // Near duplicates among the rows cause small eigenvalues, which a restart has to find again. So
  // the Krylov basis may take the room of several models, which are large beside it on a wide X.
  static constexpr double basis_models = 4;
  static constexpr Index least_memory = 40;

  // Writes a residual as one vector, weighted so that its norm is the plain one.
  void pack(Pair& residual, Eigen::VectorXf& packed) const {
    remove_row_constants(residual.rows);
    remove_shift(residual.heavy.leftCols(k_));
    packed.head(gain_.size()) = flat(root_gain_) * flat(residual.rows);
    packed.tail(heavy_weights_.size()) = flat(heavy_weights_) * flat(residual.heavy);
  }

  Floats heavy_part(const Eigen::VectorXf& packed) const {
    const Eigen::Map<const Floats> weighted(packed.data() + gain_.size(), ridge_.size(),
                                            gain_.cols());
    return (heavy_weights_ > 0).select(weighted / heavy_weights_, 0);
  }

  // Solves the preconditioner's system for a packed residual.
  void precondition(const Eigen::VectorXf& packed, Pair& step) const {
    context_.count_work(2 * double(gain_.size()));
    step.rows.resizeLike(gain_);
    flat(step.rows) = flat(root_gain_) * packed.head(gain_.size()).array();
    step.heavy = -heavy_part(packed);
    H_.add_transposed(context_, step.rows, step.heavy);
    Matrix w = -step.heavy.leftCols(k_).transpose().cast<double>();
    remove_shift(w.transpose().array());
    const double work = double(w.size() * w.cols()) / 2;
    context_.count_work(work);
    const Index workers = std::min(k_, context_.workers_for(work));
    context_.for_blocks({0, k_}, 1, workers, [&](Range one, Index) {
      factors_[one.begin].solve({&w(one.begin, 0), w.cols(), 1});
    });
    remove_shift(w.transpose().array());
    step.heavy.leftCols(k_) = w.transpose().cast<float>();
    H_.multiply(context_, step.heavy, scores_);
    remove_row_constants(scores_);
    flat(step.rows) += flat(gain_) * flat(scores_);
  }

  // Coupled outputs ignore a constant in a row of f. Once it is out, G acts as its diagonal does.
  void remove_row_constants(Floats& f) const {
    for (Index r = 0; r < f.rows() && is_coupled_; ++r)
      f.row(r) -= (gain_.row(r) * f.row(r)).sum() * inverse_total_gain_[r];
  }
  template <class Rows>
  void remove_shift(Rows rows) const {
    if (is_coupled_) rows.colwise() -= rows.rowwise().mean().eval();
  }

  // The Schur complements, `Width` outputs at a time.
  template <int Width>
  void factor() {
    const Index size = ridge_.size();
    const Index strips = (k_ + Width - 1) / Width;
    double work = double(k_) * cost::cholesky(size);
    for (Index r = 0; r < H_.size(); ++r) work += 0.4 * double(strips) * std::pow(H_[r].size(), 2);
    context_.count_work(work);
    const Index workers = std::min(strips, context_.workers_for(work));
    context_.for_blocks({0, strips}, 1, workers, [&](Range strip, Index) {
      const Index first = strip.begin * Width;
      const auto halves = half_grams<Width>(first);
      for (Index c = first; c < std::min(first + Width, k_); ++c) {
        const auto half = halves.row(c - first).reshaped(size, size).matrix();
        Symmetric complement = half + half.transpose();
        complement.diagonal() += ridge_.matrix().cast<double>();
        heavy_weights_.col(c) = complement.diagonal().cast<float>();
        factors_[c] = {Context(1), std::move(complement), 0};
      }
    });
  }

  // Each row is a matrix M with M + M' = H' G H, for one of the outputs from `first` on.
  template <int Width>
  [[gnu::flatten]] Eigen::Array<double, Width, Eigen::Dynamic> half_grams(Index first) const {
    using Strip = Eigen::Array<double, Width, 1>;
    const Index size = ridge_.size();
    Eigen::Array<double, Width, Eigen::Dynamic> halves;
    halves.setZero(Width, size * size);
    for (Index r = 0; r < H_.size(); ++r) {
      if (r % 1024 == 0) context_.poll();
      Strip gain = gain_.row(r).segment<Width>(first).template cast<double>();
      if (is_coupled_) gain *= 1 - gain * double{inverse_total_gain_[r]};
      if (gain.maxCoeff() <= 0) continue;
      const auto row = H_[r];
      for (auto one = row.begin(); one != row.end(); ++one) {
        double* __restrict column = &halves(0, one->index * size);
        const auto sums = [=](Index j) { return Eigen::Map<Strip>(column + j * Width); };
        const Strip weight = gain * double{one->value};
        sums(one->index) += weight * (double{one->value} / 2);
        for (const auto other : std::span(one + 1, row.end()))
          sums(other.index) += weight * double{other.value};
      }
    }
    return halves;
  }

  const Context& context_;
  const SplitKernel& kernel_;
  const FloatLines& H_;
  Index k_;
  bool is_coupled_;
  double basis_bytes_;
  Eigen::ArrayXf ridge_;
  Floats diagonal_;
  Floats gain_;  // G, less the term of rank one that coupled outputs have in each row
  Floats root_gain_;
  Eigen::ArrayXf inverse_total_gain_;
  Floats heavy_weights_;
  std::vector<Cholesky> factors_;
  mutable Floats scores_;
};

}  // namespace fenchel::detail
