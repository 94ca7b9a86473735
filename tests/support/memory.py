"""The peak resident memory of this process, as Linux reports it."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

_RESET = Path("/proc/self/clear_refs")
needs_linux = pytest.mark.skipif(not _RESET.exists(), reason="reads Linux's peak resident size")


def _resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak_growth(job):
    """The bytes by which the job raises the resident memory at its peak."""
    _RESET.write_text("5")
    before = _resident_bytes("VmRSS")
    job()
    return _resident_bytes("VmHWM") - before


def bytes_of(X):
    return X.data.nbytes + X.indices.nbytes if sp.issparse(X) else np.asarray(X).nbytes


def allowance(X):
    """The bytes that a fit may take beyond X itself."""
    return bytes_of(X) / 4 + 100 * sum(X.shape)
