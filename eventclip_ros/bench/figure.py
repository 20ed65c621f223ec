"""A measured figure, and how times are taken."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    """A value and, where there is one, its baseline in the same unit."""

    name: str
    value: float
    unit: str
    baseline: float | None = None
    baseline_name: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times better than the baseline."""
        if self.baseline is None:
            return None
        return (
            self.value / self.baseline if self.unit.endswith("/s") else self.baseline / self.value
        )

    def row(self) -> tuple[str, ...]:
        def amount(value: float | None) -> str:
            return "" if value is None else f"{value:.{2 if 0 < value < 10 else 0}f} {self.unit}"

        ratio = "" if self.ratio is None else f"{self.ratio:.1f}x"
        return self.name, amount(self.value), amount(self.baseline), ratio, self.baseline_name


def median_ms(*jobs: Callable[[], object], rounds: int, repeats: int = 1) -> list[float]:
    """Each job's median time, after a warm-up. They take turns, so that all meet the same noise."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, taken in zip(jobs, times, strict=True):
            for _ in range(repeats):
                start = time.perf_counter()
                job()
                taken.append(1000 * (time.perf_counter() - start))
    return [statistics.median(taken[repeats:]) for taken in times]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    processor = model[1] if model else platform.machine()
    return f"{processor}, {cores} cores, Python {platform.python_version()}"


def memory_mb(pid: int, field: str) -> float:
    found = re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(found[0]) * 1024 / 1e6
