#pragma once

// Points the module's BLAS symbols at SciPy's library. Call it once, at import.
void load_scipy_blas();
