// The losses by name, each with all that Python, C and R have to know of it.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "fenchel/core/errors.hpp"
#include "fenchel/losses/binomial.hpp"
#include "fenchel/losses/cox.hpp"
#include "fenchel/losses/gamma.hpp"
#include "fenchel/losses/insensitive.hpp"
#include "fenchel/losses/logistic.hpp"
#include "fenchel/losses/multiclass_logistic.hpp"
#include "fenchel/losses/piecewise.hpp"
#include "fenchel/losses/poisson.hpp"
#include "fenchel/losses/probit.hpp"
#include "fenchel/losses/safe_logistic.hpp"
#include "fenchel/losses/square.hpp"
#include "fenchel/losses/squared_hinge.hpp"
#include "fenchel/losses/tweedie.hpp"

namespace fenchel {

// The domain of y is in the loss's own traits.
struct LossEntry {
  const char* name;
  std::unique_ptr<Loss> (*make)(double parameter);
  // From the score to the prediction: "identity" or "log" to a mean or a quantile, "logit",
  // "probit" or "softmax" to probabilities, and "margin" to a class alone.
  const char* link;
  // What cross-validation reports. Under a name that scikit-learn lacks it is the loss less its
  // floor, or twice that if the name says deviance.
  const char* scorer;
  const char* parameter = "";  // the option that `make` gets
};

namespace make {

template <class Kind>
std::unique_ptr<Loss> loss(double /*parameter*/) {
  return std::make_unique<Kind>();
}

inline std::unique_ptr<Loss> piecewise_linear(const Slopes& slopes) {
  return std::make_unique<PiecewiseLinear>(slopes);
}

inline std::unique_ptr<Loss> quantile(double level) {
  require(level > 0 && level < 1, "quantile must lie strictly between 0 and 1, but it is ", level);
  return piecewise_linear({{-level, 1 - level}});
}

inline std::unique_ptr<Loss> huber(double delta) {
  require(delta > 0 && delta <= largest_value, "delta must be positive and finite, but it is ",
          delta);
  return std::make_unique<Rounded>(Slopes{{-delta, delta}}, 1);
}

inline std::unique_ptr<Loss> tweedie(double power) {
  require(power > 1 && power < 2, "power must lie strictly between 1 and 2, but it is ", power,
          ": those ends are the losses 'poisson' and 'gamma'");
  return std::make_unique<Tweedie>(power);
}

inline std::unique_ptr<Loss> negative_binomial(double theta) {
  require(theta > 0 && theta <= largest_value, "theta must be positive and finite, but it is ",
          theta);
  return std::make_unique<Binomial>(theta);
}

template <bool is_squared>
std::unique_ptr<Loss> insensitive(double tube) {
  require(tube >= 0 && tube <= largest_value, "epsilon must be finite and not negative, but it is ",
          tube);
  if (tube == 0) return is_squared ? loss<Square>(0) : piecewise_linear({{-1, 1}});
  return std::make_unique<Insensitive>(tube, is_squared ? infinity : 1, is_squared ? 1 : 0);
}

}  // namespace make

inline constexpr auto loss_table = std::to_array<LossEntry>({
    {"square", make::loss<Square>, "identity", "neg_mean_squared_error"},
    {"logistic", make::loss<Logistic>, "logit", "neg_log_loss"},
    {"sqhinge", make::loss<SquaredHinge>, "margin", "accuracy"},
    {"sq-hinge", make::loss<SquaredHinge>, "margin", "accuracy"},
    {"safe-logistic", make::loss<SafeLogistic>, "margin", "accuracy"},
    {"multiclass-logistic", make::loss<MulticlassLogistic>, "softmax", "neg_log_loss"},
    {"hinge", [](double) { return make::piecewise_linear({{0, 1}, true}); }, "margin", "accuracy"},
    {"absolute", [](double) { return make::piecewise_linear({{-1, 1}}); }, "identity",
     "neg_mean_absolute_error"},
    {"quantile", make::quantile, "identity", "neg_mean_pinball_loss", "quantile"},
    {"huber", make::huber, "identity", "neg_mean_huber_loss", "delta"},
    {"poisson", make::loss<Poisson>, "log", "neg_mean_poisson_deviance"},
    {"gamma", make::loss<Gamma>, "log", "neg_mean_gamma_deviance"},
    {"tweedie", make::tweedie, "log", "neg_mean_tweedie_deviance", "power"},
    {"negative-binomial", make::negative_binomial, "log", "neg_mean_negative_binomial_deviance",
     "theta"},
    {"binomial", make::loss<Binomial>, "logit", "neg_mean_binomial_deviance"},
    {"probit", make::loss<Probit>, "probit", "neg_log_loss"},
    {"epsilon-insensitive", make::insensitive<false>, "identity", "neg_mean_insensitive_loss",
     "epsilon"},
    {"squared-epsilon-insensitive", make::insensitive<true>, "identity",
     "neg_mean_squared_insensitive_loss", "epsilon"},
    {"cox", make::loss<Cox>, "identity", "neg_mean_partial_likelihood_deviance"},
});

}  // namespace fenchel
