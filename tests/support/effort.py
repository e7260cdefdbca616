"""How hard the tests work: `make test` is quick, and `make test-full` sets REHEARSAL_TEST_EFFORT to 10."""

import os

EFFORT = int(os.environ.get("REHEARSAL_TEST_EFFORT", "1"))
"""Above 1, the generative tests run that many times the examples, and new ones each time."""

FULL = EFFORT > 1
"""Whether every case runs on every dialect, and no sweep is shortened."""


def choose(*, quick, full):
    return full if FULL else quick
