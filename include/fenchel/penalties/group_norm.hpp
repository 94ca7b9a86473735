// A weighted sum of the 2-norms of groups of features, in each output.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "fenchel/penalties/norm_penalty.hpp"

namespace fenchel {

class GroupNorm final : public NormPenalty {
 public:
  // Each coefficient enters its group's norm multiplied by its `unit`.
  GroupNorm(Terms terms, Groups groups, std::vector<double> weights, PerItem units)
      : NormPenalty(std::move(terms)),
        groups_(std::move(groups)),
        weights_(std::move(weights)),
        units_(std::move(units)) {}

  double norm(ConstView w) const override {
    double total = 0;
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      for (Index c = 0; c < w.cols(); ++c) {
        double square = 0;
        for (const Index j : groups_[g]) square += units_[j] * w(j, c) * units_[j] * w(j, c);
        total += weights_[g] * std::sqrt(square);
      }
    }
    return total;
  }

  void argmin(View linear, const PerItem& curvature) const override {
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      const Indices& members = groups_[g];
      for (Index c = 0; c < linear.cols(); ++c) {
        shrink(
            g, [&](Index m) -> double& { return linear(members[m], c); },
            [&](Index m) { return curvature[members[m]]; });
      }
    }
  }

  const Groups* groups() const override { return &groups_; }

  void argmin_block(Index g, View linear, const double* curvature) const override {
    for (Index c = 0; c < linear.cols(); ++c) {
      shrink(
          g, [&](Index m) -> double& { return linear(m, c); },
          [&](Index m) { return curvature[m]; });
    }
  }

  std::unique_ptr<Penalty> subset(const Indices& features, double factor) const override {
    Groups groups;
    std::vector<double> weights;
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      if (!std::ranges::binary_search(features, groups_[g][0])) continue;
      groups.push_back(groups_[g]);
      weights.push_back(factor * weights_[g]);
      for (auto& j : groups.back())
        j = std::int32_t(std::ranges::lower_bound(features, j) - features.begin());
    }
    return std::make_unique<GroupNorm>(terms.subset(features, factor), std::move(groups),
                                       std::move(weights), units_.subset(features));
  }

  std::optional<Structure> structure(Index /*features*/, Index outputs) const override {
    Structure all{Structure::Kind::euclidean};
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      for (Index c = 0; c < outputs && weights_[g] > 0; ++c) {
        for (const Index j : groups_[g]) all.add(j * outputs + c, units_[j]);
        all.end_run(weights_[g]);
      }
    }
    return all;
  }

  FreeDirections free_directions(Index /*features*/) const override {
    FreeDirections free;
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      if (weights_[g] == 0)
        free.features.insert(free.features.end(), groups_[g].begin(), groups_[g].end());
    }
    return free;
  }

  double gauge(ConstView v, bool ignore_ridge) const override {
    double largest = 0;
    for (Index g = 0; g < std::ssize(groups_); ++g) {
      for (Index c = 0; c < v.cols() && weights_[g] > 0; ++c) {
        const auto left_at = [&](double gauge) {
          double square = 0;
          for (const Index j : groups_[g]) {
            const double left = surplus(terms[j], v(j, c), gauge) / units_[j];
            if (ignore_ridge || terms.l2[j] == 0) square += left * left;
          }
          return std::sqrt(square);
        };
        largest = block_gauge(largest, weights_[g], terms.l1.max() > 0, left_at);
      }
    }
    return largest;
  }

 private:
  // In the units of the norm, t = a r / (m r + weight), where r is the norm of t itself.
  template <class Entry, class Curvature>
  void shrink(Index g, Entry entry, Curvature curvature) const {
    const Indices& members = groups_[g];
    const Index size = std::ssize(members);
    const double weight = weights_[g];
    const auto m = [&](Index e) {
      return (curvature(e) + terms.l2[members[e]]) / (units_[members[e]] * units_[members[e]]);
    };
    double square = 0;
    double total_curvature = 0;
    for (Index e = 0; e < size; ++e) {
      entry(e) = surplus(terms[members[e]], entry(e)) / units_[members[e]];
      square += entry(e) * entry(e);
      total_curvature += m(e);
    }
    const bool vanishes = square <= weight * weight || total_curvature == 0;
    const double r = vanishes      ? 0
                     : weight == 0 ? 1
                                   : secular_root(size, entry, m, [&](Index) { return weight; }, 1);
    for (Index e = 0; e < size; ++e) {
      entry(e) = vanishes ? 0 : entry(e) * r / (m(e) * r + weight) / units_[members[e]];
    }
  }

  Groups groups_;
  std::vector<double> weights_;  // zero only where the terms are zero too
  PerItem units_;
};

}  // namespace fenchel
