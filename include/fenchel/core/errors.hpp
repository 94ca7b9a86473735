// Bad arguments throw std::invalid_argument, with a message that names the argument and the cause.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fenchel {

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse(parts...);
}

// Sums of squares have to stay finite.
inline constexpr double largest_value = 1e140;

inline const char* fault_of(double value) {
  if (std::isnan(value)) return "NaN";
  return std::isinf(value) ? "infinity" : "a value too large to square (above 1e140)";
}

inline void require_finite(std::string_view name, std::span<const double> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(std::abs(values[i]) <= largest_value)) {
      refuse(name, " contains ", fault_of(values[i]), " at position ", i);
    }
  }
}

inline void require_non_negative(std::string_view name, std::span<const double> values) {
  require_finite(name, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] < 0) refuse(name, " must not be negative, but entry ", i, " is ", values[i]);
  }
}

// The row of `table` with this name. A misspelt name gets the list of valid ones.
template <class Table>
const auto& find_by_name(const Table& table, std::string_view argument, std::string_view name) {
  for (const auto& entry : table) {
    if (entry.name == name) return entry;
  }
  std::string names;
  for (const auto& entry : table) {
    names += (names.empty() ? "'" : ", '") + std::string(entry.name) + "'";
  }
  refuse("unknown ", argument, " '", name, "': the valid names are ", names);
}

}  // namespace fenchel
