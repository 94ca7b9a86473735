// A sum that keeps what rounding drops, and so has about twice the digits of a double. It is the
// same on every platform, whereas `long double` is a double on some and emulated on others.
#pragma once

#include <cmath>

namespace fenchel {

// Sum2 of Ogita, Rump and Oishi (2005), "Accurate sum and dot product".
class Compensated {
 public:
  Compensated(double value = 0) : rounded_(value) {}

  // An infinite sum has no rounding error, and the formula for it gives NaN.
  double value() const { return std::isinf(rounded_) ? rounded_ : rounded_ + dropped_; }

  Compensated operator+(double term) const {
    const double sum = rounded_ + term;
    const double taken = sum - rounded_;
    return {sum, dropped_ + ((rounded_ - (sum - taken)) + (term - taken))};
  }
  Compensated operator+(const Compensated& other) const {
    return Compensated(rounded_, dropped_ + other.dropped_) + other.rounded_;
  }
  Compensated operator-() const { return {-rounded_, -dropped_}; }

  template <class Term>
  Compensated& operator+=(const Term& term) {
    return *this = *this + term;
  }

 private:
  Compensated(double rounded, double dropped) : rounded_(rounded), dropped_(dropped) {}

  double rounded_;
  double dropped_ = 0;
};

}  // namespace fenchel
