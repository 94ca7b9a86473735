// The fields of a fit or a path, as the dictionary that the package reads.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "arguments.hpp"

namespace fenchel::python {

// Calls visit(name, value) for the fields that a path lists fit by fit.
template <class Visit>
void for_each_object(const Result& result, Visit visit) {
  bindings::for_each_text(result, visit);
  visit("history", to_array(bindings::history_of(result)));
  py::list stages;
  for (const StageReport& stage : result.stages)
    stages.append(py::make_tuple(stage.solver, stage.epochs, stage.work));
  visit("stages", stages);
}

inline py::tuple held_levels(const Result& result) {
  return py::make_tuple(result.unpenalised_factors, result.references, result.unseen);
}

inline py::dict to_python(const Result& result) {
  const Model& model = result.model;
  py::dict fields;
  const auto set = [&](const char* name, const auto& value) { fields[name] = value; };
  bindings::for_each_number(result, set);
  for_each_object(result, set);
  set("coef", to_array(model.coef()));
  set("intercept", Doubles(model.outputs(), model.intercept().data()));
  set("separated", result.separated);
  set("held", held_levels(result));
  set("classes", result.classes);
  set("units", to_vector(result.units));
  return fields;
}

// Each array is flat.
inline py::dict to_python(const Summary& summary) {
  py::dict fields;
  const auto set = [&](const char* name, const auto& value) { fields[name] = value; };
  bindings::for_each_number(summary, set);
  bindings::for_each_text(summary, set);
  bindings::for_each_array(
      summary, [&](const char* name, const auto& array) { set(name, to_vector(array)); });
  return fields;
}

// The same fields, each with an entry for every fit. A dictionary for each would cost as much as
// a small fit does.
inline py::dict to_python(const Path& path) {
  std::map<std::string_view, std::vector<double>> numbers;
  std::map<std::string_view, py::list> objects;
  Matrix intercepts(path.fits.size(), path.fits[0].model.outputs());
  for (Index row = 0; const Result& fit : path.fits) {
    bindings::for_each_number(
        fit, [&](const char* name, double value) { numbers[name].push_back(value); });
    for_each_object(fit, [&](const char* name, const auto& value) { objects[name].append(value); });
    intercepts.row(row++) = fit.model.intercept();
  }
  py::dict fields;
  for (const auto& [name, values] : numbers) fields[py::str(name)] = to_array(values);
  for (const auto& [name, values] : objects) fields[py::str(name)] = values;
  fields["coef"] =
      py::make_tuple(to_array(path.values), to_array(path.positions), to_array(path.offsets));
  fields["intercept"] = to_array(read(intercepts));
  fields["classes"] = path.fits[0].classes;
  fields["held"] = held_levels(path.fits[0]);
  fields["units"] = to_vector(path.fits[0].units);
  return fields;
}

}  // namespace fenchel::python
