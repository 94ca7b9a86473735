// Who is at risk at each event, as a linear map from rows to the terms of a partial likelihood.
//
// Under Breslow's rule a time with events is one term, which holds all the rows at risk. Under
// Efron's (1977), m tied events make m terms, which hold them by the shares 1, 1 - 1/m, ..., 1/m.
// Rows without weight are left out.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <vector>

#include "fenchel/core/values.hpp"
#include "fenchel/losses/spans.hpp"

namespace fenchel::detail {

struct SurvivalOptions {
  std::string ties = "efron";
  Values strata;
};

// y has the columns (time, event) or (start, stop, event).
inline void require_survival(const Values& y, const SurvivalOptions& options) {
  require(options.ties == "efron" || options.ties == "breslow", "unknown ties '", options.ties,
          "': the valid names are 'efron', 'breslow'");
  require(y.columns == 2 || y.columns == 3,
          "y must have the columns (time, event) or (start, stop, event) for loss 'cox', but it "
          "has ",
          y.columns);
  const ConstView table = y.block({0, y.rows()});
  for (Index i = 0; i < y.rows(); ++i) {
    const double stop = table(i, y.columns - 2);
    const double event = table(i, y.columns - 1);
    require(event == 0 || event == 1,
            "the event, in the last column of y, must be 0 or 1, but row ", i, " has ", event);
    require(table(i, 0) >= 0, "a time must not be negative, but row ", i, " has ", table(i, 0));
    require(y.columns == 2 || stop > table(i, 0), "stop must come after start, but row ", i,
            " starts at ", table(i, 0), " and stops at ", stop);
  }
  if (!options.strata.given()) return;
  require(options.strata.columns == 1 && options.strata.rows() == y.rows(),
          "strata must have one label for each of the ", y.rows(), " rows, but it has ",
          options.strata.values.size());
  require_finite("strata", options.strata.values);
}

class RiskSets {
 public:
  // One at which a stratum has events.
  struct Time {
    double value;
    Index stratum;
    Range events;
    Range terms;
    double weight;  // of the events
  };
  struct Stratum {
    double label;
    Range members;
  };

  RiskSets(const Values& y, const PerItem& weights, const SurvivalOptions& options)
      : rows_(y.rows()) {
    require_survival(y, options);
    std::vector<Record> records;
    records.reserve(rows_);
    for (std::int32_t i = 0; i < rows_; ++i) {
      const double* end = y.values.data() + (i + 1) * y.columns;
      const double stratum = options.strata.given() ? options.strata.values[i] : 0;
      if (weights[i] > 0) records.push_back({stratum, end[-2], i, end[-1] == 1});
    }
    std::ranges::stable_sort(records, {},
                             [](const Record& one) { return std::tie(one.stratum, one.stop); });
    for_runs(records, &Record::stratum, [&](auto run) { add_stratum(run, y); });
    require(!times.empty(),
            "y has no event in any row that has weight, so there is nothing to fit");
    add_terms(weights, options.ties == "efron");
  }

  // For each term, the sum of the values of its rows, each by its share.
  Eigen::ArrayXd by_term(const Eigen::ArrayXd& by_row) const {
    Eigen::ArrayXd others = Eigen::ArrayXd::Zero(std::ssize(times));
    survivors_.add_to_times(by_row.data(), others);
    Eigen::ArrayXd sums(shares.size());
    for (Index t = 0; const Time& time : times) {
      Compensated tied;
      for (Index e = time.events.begin; e < time.events.end; ++e) tied += by_row[events[e]];
      for (Index l = time.terms.begin; l < time.terms.end; ++l)
        sums[l] = others[t] + shares[l] * tied.value();
      ++t;
    }
    return sums;
  }

  // The transpose of that.
  Eigen::ArrayXd by_row(const Eigen::ArrayXd& by_term) const {
    Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(rows_);
    Eigen::ArrayXd whole(std::ssize(times));
    for (Index t = 0; const Time& time : times) {
      Compensated all;
      Compensated shared;
      for (Index l = time.terms.begin; l < time.terms.end; ++l) {
        all += by_term[l];
        shared += shares[l] * by_term[l];
      }
      whole[t++] = all.value();
      for (Index e = time.events.begin; e < time.events.end; ++e) sums[events[e]] = shared.value();
    }
    survivors_.add_to_rows(whole, sums.data());
    return sums;
  }

  std::vector<Stratum> strata;
  Indices members;  // the rows that are in any risk set, stratum by stratum
  std::vector<Time> times;
  Indices events;  // their rows, time by time
  Eigen::ArrayXd shares;
  Eigen::ArrayXd term_weights;

 private:
  struct Record {
    double stratum;
    double stop;
    std::int32_t row;
    bool is_event;
  };

  template <class Visit>
  static void for_runs(std::span<const Record> records, double Record::* key, Visit visit) {
    for (auto from = records.begin(); from != records.end();) {
      const auto to = std::find_if(from, records.end(),
                                   [&](const Record& one) { return one.*key != (*from).*key; });
      visit(std::span(from, to));
      from = to;
    }
  }

  // A row is at risk after its start, up to and including its stop.
  void add_stratum(std::span<const Record> records, const Values& y) {
    const Index first_time = std::ssize(times);
    const Index first_member = std::ssize(members);
    const auto first_after_start = [&](Index row) -> Index {
      if (y.columns == 2) return first_time;
      return std::ranges::upper_bound(times.begin() + first_time, times.end(), y.values[3 * row],
                                      {}, &Time::value) -
             times.begin();
    };
    std::vector<Span> spans;
    spans.reserve(records.size());
    for_runs(records, &Record::stop, [&](std::span<const Record> tied) {
      Range own{std::ssize(events), 0};
      for (const Record& record : tied) {
        if (record.is_event) events.push_back(record.row);
      }
      own.end = std::ssize(events);
      if (own.size() > 0) times.push_back({tied[0].stop, std::ssize(strata), own, {}, 0});
      for (const Record& record : tied) {
        const Index first = first_after_start(record.row);
        const Index last = std::ssize(times) - (record.is_event ? 2 : 1);
        if (first <= last) spans.push_back({record.row, std::int32_t(first), std::int32_t(last)});
        if (first <= last || record.is_event) members.push_back(record.row);
      }
    });
    survivors_.add(spans);
    if (std::ssize(members) > first_member)
      strata.push_back({records[0].stratum, {first_member, std::ssize(members)}});
  }

  void add_terms(const PerItem& weights, bool is_efron) {
    shares.resize(is_efron ? std::ssize(events) : std::ssize(times));
    term_weights.resize(shares.size());
    for (Index next = 0; Time& time : times) {
      Compensated weight;
      for (Index e = time.events.begin; e < time.events.end; ++e) weight += weights[events[e]];
      const Index count = is_efron ? time.events.size() : 1;
      time.weight = weight.value();
      time.terms = {next, next + count};
      for (Index left = count; left > 0; --left, ++next) {
        shares[next] = double(left) / double(count);
        term_weights[next] = time.weight / double(count);
      }
    }
  }

  Index rows_;
  Spans survivors_;  // each row over the times at which it is at risk and has no event
};

}  // namespace fenchel::detail
