// fenchel: regularised linear models, each with a proof of how near it is to the optimum.
#pragma once

#include "fenchel/certify.hpp"
#include "fenchel/data/dense.hpp"
#include "fenchel/data/sparse.hpp"
#include "fenchel/eigen.hpp"
#include "fenchel/path.hpp"
#include "fenchel/predict.hpp"
#include "fenchel/solve.hpp"
