// The losses by name.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "fenchel/losses/logistic.hpp"
#include "fenchel/losses/multiclass_logistic.hpp"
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

inline constexpr std::array loss_table{
    LossEntry{"square", plain_loss<Square>},
    LossEntry{"logistic", plain_loss<Logistic>},
    LossEntry{"sqhinge", plain_loss<SquaredHinge>},
    LossEntry{"sq-hinge", plain_loss<SquaredHinge>},
    LossEntry{"safe-logistic", plain_loss<SafeLogistic>},
    LossEntry{"multiclass-logistic", plain_loss<MulticlassLogistic>},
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
