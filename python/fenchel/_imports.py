"""Imports that wait for their first use."""

import threading

# Two threads that enter scikit-learn by different modules at once can end in a deadlock error.
one_at_a_time = threading.RLock()
