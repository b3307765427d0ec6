"""The timestamps that delimit the timed section of a benchmarked process."""

import time


def print_timestamp() -> None:
    """Print the current time for `timing.time_process`."""
    print(f"\nclock {time.time()}", flush=True)
