// Linear models: solve, path, certify and predict, and every view of X.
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
