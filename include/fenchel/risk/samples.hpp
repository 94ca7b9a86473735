// All that is known of the samples but X: targets, weights, offsets, and the loss that joins them.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "fenchel/core/communicator.hpp"
#include "fenchel/core/values.hpp"
#include "fenchel/losses/loss.hpp"
#include "fenchel/losses/partial_likelihood.hpp"
#include "fenchel/matrix/design.hpp"

namespace fenchel::detail {

class Samples {
 public:
  static constexpr Index max_classes = 20000;

  // Those that go with the rows of X that are held here. All processes make theirs together.
  Samples(const Loss& loss, const Design& X, const Values& y, const Values& weights,
          const Values& offset, const SurvivalOptions& survival = {})
      : loss(loss),
        comm_(X.communicator()),
        n_(X.held_rows()),
        k_(y.columns),
        y_(y),
        offset_(offset) {
    require_rows("y", y);
    read_weights(weights);
    require_domain();
    if (loss.traits.classifies()) read_classes();
    if (loss.traits.couples_rows()) read_survival(survival);
    if (!offset.given()) return;
    require_rows("offset", offset);
    require(offset.columns == 1 || offset.columns == k_, "offset has ", offset.columns,
            " columns, but the model has ", k_, " outputs");
  }

  // The same samples under another loss of the same kind of target, and other offsets.
  Samples(const Samples& other, const Loss& loss, const Values& offset)
      : loss(loss),
        comm_(other.comm_),
        n_(other.n_),
        k_(other.k_),
        y_(other.y_),
        offset_(offset),
        weighing_(other.weighing_),
        classes_(other.classes_),
        codes_(other.codes_),
        has_labels_(other.has_labels_) {}

  // The same samples with other targets, which are numbers, and other offsets.
  Samples(const Samples& other, const Values& y, const Values& offset)
      : loss(other.loss),
        comm_(other.comm_),
        n_(other.n_),
        k_(y.columns),
        y_(y),
        offset_(offset),
        weighing_(other.weighing_) {}

  double target(Index i, Index output) const {
    if (has_labels_) return 2 * y_.values[i * k_ + output] - 1;
    if (classes_.empty()) return y_.values[i * k_ + output];
    return codes_[i] == (k_ == 1 ? 1 : output) ? 1 : -1;
  }

  const Communicator* communicator() const { return comm_; }
  Index size() const { return n_; }
  Index outputs() const { return k_; }
  // They sum to 1, over all processes.
  const PerItem& weights() const { return weighing_.shares; }
  double total_weight() const { return weighing_.total; }
  // Sorted; empty for regression, and for a y with a column for each label.
  const std::vector<double>& classes() const { return classes_; }
  // The place of a sample's class among them.
  Index class_of(Index i) const { return codes_[i]; }
  // For a loss that couples the rows, whose targets are then the events alone; otherwise null.
  const PartialLikelihood* likelihood() const { return likelihood_.get(); }
  bool has_offset() const { return offset_.given(); }

  // The targets of these rows: the caller's own, or classes spelt out in `buffer`.
  ConstView targets(Range rows, Matrix& buffer) const {
    if (classes_.empty() && !has_labels_) return y_.block(rows);
    buffer.resize(rows.size(), k_);
    if (has_labels_) {
      flat(buffer) = 2 * flat(y_.block(rows)) - 1;
    } else if (k_ == 1) {
      for (Index i = 0; i < rows.size(); ++i) buffer(i) = 2 * codes_[rows.begin + i] - 1;
    } else {
      flat(buffer) = -1;
      for (Index i = 0; i < rows.size(); ++i) buffer(i, codes_[rows.begin + i]) = 1;
    }
    return read(buffer);
  }

  void targets_of(Index i, double* y) const {
    if (classes_.empty()) {
      for (Index c = 0; c < k_; ++c) y[c] = target(i, c);
    } else if (k_ == 1) {
      *y = 2 * codes_[i] - 1;
    } else {
      std::fill_n(y, k_, -1.0);
      y[codes_[i]] = 1;
    }
  }

  double offset(Index i, Index output) const {
    if (!offset_.given()) return 0;
    return offset_.values[offset_.columns == 1 ? i : i * k_ + output];
  }

  // Adds the offsets. Rows of no weight predict 0, so that nothing in them can overflow.
  void finish_scores(Range rows, View z) const {
    if (offset_.given() && offset_.columns == k_) {
      flat(z) += flat(offset_.block(rows));
    } else if (offset_.given()) {
      z.array().colwise() += flat(offset_.block(rows));
    }
    clear_weightless(rows, z);
  }
  void clear_weightless(Range rows, View z) const {
    for (Index i = 0; i < rows.size() && weighing_.has_zeros; ++i) {
      if (weighing_.shares[rows.begin + i] == 0) z.row(i).setZero();
    }
  }

  // The weighted sum of a block of terms, which it overwrites.
  double weighted_sum(Range rows, View terms) const {
    if (weighing_.shares.is_uniform()) return weighing_.shares[0] * flat(terms).sum();
    weighing_.shares.scale(terms, rows.begin);
    return flat(terms).sum();
  }

  const Loss& loss;

 private:
  void require_rows(const char* name, const Values& array) const {
    require(array.rows() == n_, name, " has ", array.rows(), " rows, but X has ", n_);
    require_finite(name, array.values);
  }

  void require_domain() const {
    const auto check = [&](Target target, const char* rule, auto holds) {
      if (loss.traits.target != target) return;
      const auto wrong = std::ranges::find_if_not(y_.values, holds);
      if (wrong == y_.values.end()) return;
      refuse("y must ", rule, " for this loss, but row ", (wrong - y_.values.begin()) / k_, " has ",
             *wrong);
    };
    check(Target::count, "not be negative", [](double y) { return y >= 0; });
    check(Target::positive, "be positive", [](double y) { return y > 0; });
    check(Target::proportion, "be a proportion, from 0 to 1,",
          [](double y) { return y >= 0 && y <= 1; });
  }

  void read_weights(const Values& weights) {
    weighing_.total = total(comm_, double(n_));
    weighing_.shares = 1 / weighing_.total;
    if (!weights.given()) return;
    require(weights.columns == 1, "sample_weight must be a vector");
    require_rows("sample_weight", weights);
    require_non_negative("sample_weight", weights.values);
    // A copy, since the order of a vectorised sum depends on where the caller's array begins.
    Vector given = flat(weights.block({0, n_}));
    weighing_.total = total(comm_, given.sum());
    require(weighing_.total > 0, "sample_weight is zero for every row");
    weighing_.has_zeros = total(comm_, given.minCoeff() == 0 ? 1 : 0) > 0;
    given /= weighing_.total;
    weighing_.shares = PerItem(std::move(given));
  }

  void read_survival(const SurvivalOptions& options) {
    require(comm_ == nullptr,
            "loss 'cox' needs every row in one process, since its risk sets join them: split X by "
            "columns, or bring it into memory");
    likelihood_ = std::make_shared<PartialLikelihood>(y_, weights(), total_weight(), options);
    y_ = Values(likelihood_->events);
    k_ = 1;
  }

  // Each column is a binary problem of its own, in which all rows may have the same label.
  void read_labels() {
    require(loss.traits.target == Target::class_or_rest,
            "y must be a vector of class labels for this loss, but it has ", y_.columns,
            " columns: a binary loss takes a column of 0 and 1 for each label");
    require(std::ranges::all_of(y_.values, [](double y) { return y == 0 || y == 1; }), "y has ",
            y_.columns,
            " columns, so it must hold only 0 and 1, for each class's absence or presence");
    has_labels_ = true;
  }

  void read_classes() {
    if (y_.columns > 1) {
      read_labels();
      return;
    }
    const auto y = flat(y_.block({0, n_}));
    const auto [least, most] = std::ranges::minmax(allgather(comm_, {y.minCoeff(), y.maxCoeff()}));
    classes_ = {least, most};
    require(classes_[0] < classes_[1],
            "y has a single class; this loss needs at least two classes");
    codes_.resize(n_);
    Index others = 0;
    for (Index i = 0; i < n_; ++i) {
      codes_[i] = y[i] == classes_[1];
      others += int(y[i] > classes_[0]) & int(y[i] < classes_[1]);
    }
    if (total(comm_, double(others)) > 0) read_many_classes();
    for (const double label : classes_) {
      require(label == std::floor(label) || classes_.size() <= 2, "y has the value ", label,
              ", so it looks like a continuous target, and this loss needs classes: the loss "
              "'binomial' takes proportions");
    }
    const bool one_output = classes_.size() == 2 && loss.traits.target == Target::class_or_rest;
    k_ = one_output ? 1 : std::ssize(classes_);
  }

  void add_classes(std::span<const double> labels) {
    for (const double label : labels) {
      const auto place = std::ranges::lower_bound(classes_, label);
      if (*place != label) classes_.insert(place, label);
      require(std::ssize(classes_) <= max_classes, "y has more than ", max_classes,
              " classes, which is the limit: is it a continuous target, meant for a regression?");
    }
  }

  void read_many_classes() {
    add_classes(y_.values);
    if (comm_) add_classes(comm_->allgather(classes_));
    for (Index i = 0; i < n_; ++i) {
      codes_[i] = std::int32_t(std::ranges::lower_bound(classes_, y_.values[i]) - classes_.begin());
    }
  }

  const Communicator* comm_;
  Index n_;
  Index k_;
  Values y_;
  Values offset_;
  struct {
    PerItem shares;
    double total = 0;
    bool has_zeros = false;
  } weighing_;
  std::vector<double> classes_;
  Indices codes_;
  std::shared_ptr<const PartialLikelihood> likelihood_;
  bool has_labels_ = false;
};

}  // namespace fenchel::detail
