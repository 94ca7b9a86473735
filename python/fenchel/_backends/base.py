"""What every back end does."""

from typing import Any

from fenchel._native import call, core, thread_count
from fenchel.columns import Columns


class Backend:
    """An X that the core reaches through this object."""

    ndim = 2
    shape: tuple[int, int]
    layout: Columns | None = None  # of a data frame with factors

    def keeps(self, values: Any, max_dims: int) -> bool:
        """Whether `run` takes this array of samples as it is, without bringing it here."""
        return False

    def threads(self, n_threads: int | None) -> int | None:
        return thread_count(n_threads)

    def run(self, function: Any, y: Any, keywords: dict[str, Any], *arguments: Any) -> Any:
        """Calls the core's solve, path or certify."""
        return call(function, self, y, keywords, *arguments)

    def predict(self, coef: Any, intercepts: Any, n_threads: int) -> Any:
        return core.predict(self, coef, intercepts, n_threads)
