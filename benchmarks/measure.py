"""Ratios from interleaved rounds, so that a busy machine slows both sides alike."""

import statistics
import time
from collections.abc import Callable


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def compare(rounds: int, limit: float, **sides: Callable[[], float]) -> None:
    """The first side is the baseline. Each returns the seconds that count."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            times[name].append(side())
    baseline = statistics.median(next(iter(times.values())))
    for name, samples in times.items():
        median = statistics.median(samples)
        print(
            f"{name:<12} median {median:6.2f} s  ({min(samples):.2f} to {max(samples):.2f})  x{median / baseline:.2f}"
        )
    print(f"{rounds} rounds; the target is at most x{limit}")
