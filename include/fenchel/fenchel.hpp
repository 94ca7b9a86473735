// fenchel: regularised linear models, each with a proof of how near it is to the optimum.
#pragma once

#include "fenchel/backends/operator.hpp"
#include "fenchel/backends/split_columns.hpp"
#include "fenchel/backends/split_rows.hpp"
#include "fenchel/certify.hpp"
#include "fenchel/data/dense.hpp"
#include "fenchel/data/sparse.hpp"
#include "fenchel/eigen.hpp"
#include "fenchel/path.hpp"
#include "fenchel/predict.hpp"
#include "fenchel/solve.hpp"
