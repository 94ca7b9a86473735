import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import pytest


@pytest.fixture
def ctrl_c():
    """Python's handler for SIGINT. A shell starts a background job with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def seconds_to_stop(ctrl_c):
    """The signal comes from a Python thread, which also shows that the job has released the GIL."""

    def measure(job, clock=time.monotonic):
        sent = []

        def interrupt():
            sent.append(clock())
            os.kill(os.getpid(), signal.SIGINT)

        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.1, interrupt).start()
            while True:  # a job that is over by then is run again
                job()
        return clock() - sent[0]

    return measure


@pytest.fixture
def run_python():
    """Runs pieces of code as one program, which has to end well. Returns what it printed."""

    def run(*pieces, **environment):
        command = [sys.executable, "-c", "\n".join(map(textwrap.dedent, pieces))]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=200, env=os.environ | environment
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run
