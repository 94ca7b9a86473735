// fenchel: regularised linear models, each with a proof of how near it is to the optimum. Each of
// these three parts also stands alone, and then compiles sooner.
#pragma once

#include "fenchel/linear.hpp"
#include "fenchel/low_rank.hpp"
#include "fenchel/optimize.hpp"
