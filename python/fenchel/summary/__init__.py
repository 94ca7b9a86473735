"""Standard errors, tests and proven error bounds for a fitted model."""

from fenchel.summary._summarize import summarize
from fenchel.summary.table import Summary

__all__ = ["Summary", "summarize"]
