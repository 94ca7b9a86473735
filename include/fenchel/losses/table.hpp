// The losses by name.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "fenchel/losses/logistic.hpp"
#include "fenchel/losses/multiclass_logistic.hpp"
#include "fenchel/losses/piecewise.hpp"
#include "fenchel/losses/poisson.hpp"
#include "fenchel/losses/safe_logistic.hpp"
#include "fenchel/losses/square.hpp"
#include "fenchel/losses/squared_hinge.hpp"
#include "fenchel/options.hpp"

namespace fenchel {

struct LossEntry {
  std::string_view name;
  std::unique_ptr<Loss> (*make)(const Options&);
};

template <class Kind>
std::unique_ptr<Loss> plain_loss(const Options& /*options*/) {
  return std::make_unique<Kind>();
}

inline std::unique_ptr<Loss> kinked_loss(const Slopes& slopes) {
  return std::make_unique<Kinked>(slopes);
}

inline std::unique_ptr<Loss> quantile_loss(const Options& options) {
  require(options.quantile > 0 && options.quantile < 1,
          "quantile must lie strictly between 0 and 1, but it is ", options.quantile);
  return kinked_loss({{-options.quantile, 1 - options.quantile}});
}

inline std::unique_ptr<Loss> huber_loss(const Options& options) {
  require(options.delta > 0 && options.delta <= largest_value,
          "delta must be positive and finite, but it is ", options.delta);
  return std::make_unique<Rounded>(Slopes{{-options.delta, options.delta}}, 1);
}

inline constexpr std::array loss_table{
    LossEntry{"square", plain_loss<Square>},
    LossEntry{"logistic", plain_loss<Logistic>},
    LossEntry{"sqhinge", plain_loss<SquaredHinge>},
    LossEntry{"sq-hinge", plain_loss<SquaredHinge>},
    LossEntry{"safe-logistic", plain_loss<SafeLogistic>},
    LossEntry{"multiclass-logistic", plain_loss<MulticlassLogistic>},
    LossEntry{"hinge", [](const Options&) { return kinked_loss({{0, 1}, true}); }},
    LossEntry{"absolute", [](const Options&) { return kinked_loss({{-1, 1}}); }},
    LossEntry{"quantile", quantile_loss},
    LossEntry{"huber", huber_loss},
    LossEntry{"poisson", plain_loss<Poisson>},
};

inline std::unique_ptr<Loss> make_loss(const Options& options) {
  const LossEntry& entry = find_by_name(loss_table, "loss", options.loss);
  require(options.quantile == 0.5 || options.loss == "quantile", "quantile is set, but loss '",
          options.loss, "' does not use it");
  require(options.delta == 1 || options.loss == "huber", "delta is set, but loss '", options.loss,
          "' does not use it");
  return entry.make(options);
}

}  // namespace fenchel
