// Linear models: solve, path, certify, summarize and predict, and every view of X.
#pragma once

#include "fenchel/certify.hpp"
#include "fenchel/eigen.hpp"
#include "fenchel/matrix/frame/frame.hpp"
#include "fenchel/matrix/local/views.hpp"
#include "fenchel/matrix/remote/operator.hpp"
#include "fenchel/matrix/remote/split_columns.hpp"
#include "fenchel/matrix/remote/split_rows.hpp"
#include "fenchel/path.hpp"
#include "fenchel/predict.hpp"
#include "fenchel/solve.hpp"
#include "fenchel/summarize.hpp"
