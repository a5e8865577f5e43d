"""Measures one manager with a given number of services."""

import os
import select
import signal
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from managers import LOG_BYTES, LOG_FILES, Manager, Reeve
from harness import run_quietly

TIMEOUT_SECONDS = 300
LOG_MEGABYTES = 500
STATUS_REPEATS = 9
KILL_REPEATS = 9
FLOOD_REPEATS = 5
SETTLE_SECONDS = 3


@dataclass(frozen=True)
class Metric:
    title: str
    unit: str

    def show(self, value: float | None) -> str:
        return "-" if value is None else f"{value:.{0 if value >= 10 else 3 if value < 1 else 1}f} {self.unit}"


COLD = Metric("cold start", "ms")
WARM = Metric("start with a warm agent", "ms")
STATUS = Metric("`status`", "ms")
RESTART = Metric("kill to running again", "ms")
LOGS = Metric("one service's logs to disk", "MB/s")
MEMORY = Metric("PSS of manager and helpers", "MB")
IDLE = Metric("idle CPU", "%")

Samples = dict[Metric, list[float]]
Results = dict[Metric, float]


class Workload:
    """Services that write to a FIFO when they start, so that timings do not rely on a manager's own reports."""

    def __init__(self, directory: Path, count: int) -> None:
        self.fifo = directory / "fifo"
        self.trigger = directory / "trigger"
        directory.chmod(0o755)
        for fifo in (self.fifo, self.trigger):
            os.mkfifo(fifo)
            fifo.chmod(0o666)  # Nomad runs as another user
        self.reader = os.open(self.fifo, os.O_RDWR)
        self.unread = b""
        quiet = self.script(directory / "quiet", "exec sleep 1000000")
        # The lines come from a file, because generating them would be the bottleneck.
        lines = directory / "lines"
        lines.write_text(("x" * 99 + "\n") * 10**4)
        lines.chmod(0o644)
        loud = self.script(
            directory / "loud",
            f"while read _ <{self.trigger}; do\ncat{f' {lines}' * LOG_MEGABYTES}\necho done >{self.fifo}\ndone",
        )
        self.services = {"loud": loud, **{f"quiet{number}": quiet for number in range(1, count)}}

    def script(self, path: Path, body: str) -> str:
        path.write_text(f"#!/bin/sh\necho {path.name} $$ >{self.fifo}\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def read_message(self) -> list[str]:
        while b"\n" not in self.unread:
            if not select.select([self.reader], [], [], TIMEOUT_SECONDS)[0]:
                raise TimeoutError("no service wrote to the FIFO")
            self.unread += os.read(self.reader, 65536)
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode().split()


@contextmanager
def timed(samples: Samples, metric: Metric) -> Iterator[None]:
    began = time.monotonic()
    yield
    samples.setdefault(metric, []).append(1000 * (time.monotonic() - began))


def pss_megabytes(pids: list[int]) -> float:
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 10**6


def cpu_seconds(pids: list[int]) -> float:
    """From each process's CPU clock, which counts nanoseconds, and includes threads that have ended."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def start(manager: Manager, workload: Workload, metric: Metric, samples: Samples) -> dict[int, str]:
    with timed(samples, metric):
        manager.start()
        running = {int(pid): kind for kind, pid in (workload.read_message() for _ in workload.services)}
    if isinstance(manager, Reeve) and manager.process is not None and manager.process.wait() != 0:
        raise RuntimeError("reeve up failed")
    return running


def expect_logs_kept(manager: Manager, since: float) -> None:
    """Otherwise a manager that dropped output would look the fastest."""
    kept = sum(file.st_size for file in map(Path.stat, manager.log_files("loud")) if file.st_mtime >= since)
    if kept < 0.95 * (LOG_FILES - 1) * LOG_BYTES:
        raise RuntimeError(f"{manager.name} kept only {kept} bytes of output")


def measure_running(manager: Manager, workload: Workload, running: dict[int, str], idle_seconds: int, samples: Samples) -> None:
    pids = manager.manager_pids(list(running))
    command = manager.status_command()
    time.sleep(SETTLE_SECONDS)
    for _ in range(STATUS_REPEATS if command else 0):
        with timed(samples, STATUS):
            run_quietly(command or [], manager.environment())

    time.sleep(SETTLE_SECONDS)
    before = cpu_seconds(pids)
    time.sleep(idle_seconds)
    samples[IDLE] = [100 * (cpu_seconds(pids) - before) / idle_seconds]
    samples[MEMORY] = [pss_megabytes(pids)]

    for pid in [pid for pid, kind in running.items() if kind == "quiet"][:KILL_REPEATS]:
        with timed(samples, RESTART):
            os.kill(pid, signal.SIGKILL)
            workload.read_message()
        time.sleep(0.2)

    for _ in range(FLOOD_REPEATS):
        began, since = time.monotonic(), time.time()
        workload.trigger.write_text("\n")
        workload.read_message()
        samples.setdefault(LOGS, []).append(LOG_MEGABYTES / (time.monotonic() - began))
        time.sleep(SETTLE_SECONDS)
        expect_logs_kept(manager, since)


def measure(kind: type[Manager], services: int, starts: int, idle_seconds: int) -> Results:
    samples: Samples = {}
    for round_number in range(starts):
        with tempfile.TemporaryDirectory(prefix="reeve-bench-") as directory:
            workload = Workload(Path(directory), services)
            manager = kind(Path(directory), workload.services)
            try:
                running = start(manager, workload, COLD, samples)
                if round_number == starts - 1:
                    measure_running(manager, workload, running, idle_seconds, samples)
                if isinstance(manager, Reeve):
                    run_quietly(manager.command("down", "--volumes", "-p", "bench"), manager.environment())
                    start(manager, workload, WARM, samples)
            finally:
                manager.stop()
                os.close(workload.reader)
    return {metric: statistics.median(values) for metric, values in samples.items()}
