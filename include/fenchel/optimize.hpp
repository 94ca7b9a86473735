// First-order methods for a caller's own function.
#pragma once

#include "fenchel/optimize/alternate.hpp"
#include "fenchel/optimize/continuation.hpp"
#include "fenchel/optimize/minimize.hpp"
