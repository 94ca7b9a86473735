// The fields of a fit or a path, as the dictionary that the package reads.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "arguments.hpp"

namespace fenchel::python {

inline py::dict to_python(const Result& result) {
  const Model& model = result.model;
  py::dict fields;
  fields["coef"] = to_array(model.coef());
  fields["intercept"] = Doubles(model.outputs(), model.intercept().data());
  bindings::for_each_number(result, [&](const char* name, auto value) { fields[name] = value; });
  fields["status"] = bindings::name_of(result.status);
  fields["solver"] = result.solver;
  fields["warning"] = result.warning;
  fields["notice"] = result.notice;
  fields["separated"] = result.separated;
  fields["classes"] = result.classes;
  fields["history"] = to_array(bindings::history_of(result));
  return fields;
}

// The same fields, each with an entry for every fit. A dictionary for each would cost as much as
// a small fit does.
inline py::dict to_python(const Path& path) {
  std::map<std::string_view, std::vector<double>> numbers;
  Matrix intercepts(path.fits.size(), path.fits[0].model.outputs());
  py::list statuses;
  py::list solvers;
  py::list warnings;
  py::list notices;
  py::list histories;
  for (Index row = 0; const Result& fit : path.fits) {
    bindings::for_each_number(
        fit, [&](const char* name, double value) { numbers[name].push_back(value); });
    intercepts.row(row++) = fit.model.intercept();
    statuses.append(bindings::name_of(fit.status));
    solvers.append(fit.solver);
    warnings.append(fit.warning);
    notices.append(fit.notice);
    histories.append(to_array(bindings::history_of(fit)));
  }
  py::dict fields;
  for (const auto& [name, values] : numbers) fields[py::str(name)] = to_array(values);
  fields["coef"] =
      py::make_tuple(to_array(path.values), to_array(path.positions), to_array(path.offsets));
  fields["intercept"] = to_array(read(intercepts));
  fields["status"] = statuses;
  fields["solver"] = solvers;
  fields["warning"] = warnings;
  fields["notice"] = notices;
  fields["classes"] = path.fits[0].classes;
  fields["history"] = histories;
  return fields;
}

}  // namespace fenchel::python
