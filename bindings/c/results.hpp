// The fits of one call, read one name at a time.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "../shared/names.hpp"

namespace fenchel::c {

template <class Value>
struct Named {
  std::string_view name;
  Value value;
};

// Of a result, or of a loss.
const char* text_of(const auto& owner, std::string_view name) {
  std::vector<Named<const char*>> all;
  bindings::for_each_text(owner, [&](auto label, auto text) { all.push_back({label, text}); });
  return find_by_name(all, "text", name).value;
}

// A single fit is a path of length 1. A certificate or a summary is one without a model.
class NamedResults {
 public:
  Path path;
  std::optional<Summary> summary;

  double number(Index fit, std::string_view name) const {
    const Result& result = at(fit);
    std::vector<Named<double>> all;
    const auto add = [&](auto label, auto value) { all.push_back({label, double(value)}); };
    if (summary) {
      bindings::for_each_number(*summary, add);
      return find_by_name(all, "number", name).value;
    }
    bindings::for_each_number(result, add);
    if (result.model.empty()) {
      all.resize(3);  // the objective and the two gaps
    } else {
      all.push_back({"converged", double(result.converged())});
      all.push_back({"time", result.time});
    }
    return find_by_name(all, "number", name).value;
  }

  const char* text(Index fit, std::string_view name) const {
    return summary && fit == 0 ? text_of(*summary, name) : text_of(fitted(fit), name);
  }

  Matrix array(Index fit, std::string_view name) const {
    if (summary && fit == 0) return summary_array(name);
    const Result& result = fitted(fit);
    if (name == "coef") return path.coef(fit);
    if (name == "intercept") return result.model.intercept();
    if (name == "classes") return ConstView(result.classes.data(), 1, std::ssize(result.classes));
    if (name == "unpenalised_factors") return as_row(result.unpenalised_factors);
    if (name == "references") return as_row(result.references);
    if (name == "unseen") return as_row(result.unseen);
    require(name == "history", "unknown array '", name,
            "': the valid names are 'coef', 'intercept', 'classes', 'history', ",
            "'unpenalised_factors', 'references', 'unseen'");
    return bindings::history_of(result);
  }

 private:
  static Matrix as_row(const Indices& columns) {
    return Eigen::Map<const Eigen::RowVectorXi>(columns.data(), std::ssize(columns)).cast<double>();
  }

  Matrix summary_array(std::string_view name) const {
    std::vector<Named<Matrix>> all;
    bindings::for_each_array(*summary, [&](auto label, const auto& array) {
      all.push_back({label, name == label ? Matrix(array.template cast<double>()) : Matrix()});
    });
    return find_by_name(all, "array", name).value;
  }

  const Result& at(Index fit) const {
    require(fit >= 0 && fit < std::ssize(path.fits), "there is no fit ", fit, ": the result has ",
            path.fits.size());
    return path.fits[fit];
  }

  const Result& fitted(Index fit) const {
    require(!at(fit).model.empty(), "a certificate has only an objective and its gaps");
    return at(fit);
  }
};

}  // namespace fenchel::c
