"""Takes the figures of one manager with a number of services."""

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
from rig import quietly

TIMEOUT_SECONDS = 300
LOG_MEGABYTES = 500
STATUS_REPEATS = 9
KILL_REPEATS = 9
FLOOD_REPEATS = 5
REST_SECONDS = 3


@dataclass(frozen=True)
class Figure:
    title: str
    unit: str

    def show(self, value: float | None) -> str:
        return "-" if value is None else f"{value:.{0 if value >= 10 else 3 if value < 1 else 1}f} {self.unit}"


COLD = Figure("cold start", "ms")
WARM = Figure("start with a warm agent", "ms")
STATUS = Figure("`status`", "ms")
RESTART = Figure("kill to running again", "ms")
LOGS = Figure("one service's logs to disk", "MB/s")
MEMORY = Figure("PSS of manager and helpers", "MB")
IDLE = Figure("idle CPU", "%")

Samples = dict[Figure, list[float]]
Figures = dict[Figure, float]


class Work:
    """Services that say on a FIFO when they run, so that no manager is timed by its own account."""

    def __init__(self, folder: Path, count: int) -> None:
        self.news = folder / "news"
        self.go = folder / "go"
        folder.chmod(0o755)
        for fifo in (self.news, self.go):
            os.mkfifo(fifo)
            fifo.chmod(0o666)  # Nomad runs as another user
        self.reader = os.open(self.news, os.O_RDWR)
        self.unread = b""
        quiet = self.script(folder / "quiet", "exec sleep 1000000")
        # A program that made the lines as it went would itself be the slowest part.
        lines = folder / "lines"
        lines.write_text(("x" * 99 + "\n") * 10**4)
        lines.chmod(0o644)
        loud = self.script(
            folder / "loud",
            f"while read _ <{self.go}; do\ncat{f' {lines}' * LOG_MEGABYTES}\necho done >{self.news}\ndone",
        )
        self.services = {"loud": loud, **{f"quiet{number}": quiet for number in range(1, count)}}

    def script(self, path: Path, body: str) -> str:
        path.write_text(f"#!/bin/sh\necho {path.name} $$ >{self.news}\n{body}\n")
        path.chmod(0o755)
        return str(path)

    def hear(self) -> list[str]:
        while b"\n" not in self.unread:
            if not select.select([self.reader], [], [], TIMEOUT_SECONDS)[0]:
                raise TimeoutError("no word from the services")
            self.unread += os.read(self.reader, 65536)
        line, _, self.unread = self.unread.partition(b"\n")
        return line.decode().split()


@contextmanager
def timed(samples: Samples, figure: Figure) -> Iterator[None]:
    began = time.monotonic()
    yield
    samples.setdefault(figure, []).append(1000 * (time.monotonic() - began))


def pss_megabytes(pids: list[int]) -> float:
    lines = [line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) * 1024 / 10**6


def cpu_seconds(pids: list[int]) -> float:
    """From each process's CPU clock, which counts nanoseconds, and includes threads that have ended."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def start(manager: Manager, work: Work, figure: Figure, samples: Samples) -> dict[int, str]:
    with timed(samples, figure):
        manager.start()
        running = {int(pid): kind for kind, pid in (work.hear() for _ in work.services)}
    if isinstance(manager, Reeve) and manager.process is not None and manager.process.wait() != 0:
        raise RuntimeError("reeve up failed")
    return running


def expect_logs_kept(manager: Manager, since: float) -> None:
    """One that dropped its output would be the fastest."""
    kept = sum(file.st_size for file in map(Path.stat, manager.log_files("loud")) if file.st_mtime >= since)
    if kept < 0.95 * (LOG_FILES - 1) * LOG_BYTES:
        raise RuntimeError(f"{manager.name} kept only {kept} bytes of output")


def measure_running(manager: Manager, work: Work, running: dict[int, str], idle_seconds: int, samples: Samples) -> None:
    own = manager.own_pids(list(running))
    command = manager.status_command()
    time.sleep(REST_SECONDS)
    for _ in range(STATUS_REPEATS if command else 0):
        with timed(samples, STATUS):
            quietly(command or [], manager.environment())

    time.sleep(REST_SECONDS)
    before = cpu_seconds(own)
    time.sleep(idle_seconds)
    samples[IDLE] = [100 * (cpu_seconds(own) - before) / idle_seconds]
    samples[MEMORY] = [pss_megabytes(own)]

    for pid in [pid for pid, kind in running.items() if kind == "quiet"][:KILL_REPEATS]:
        with timed(samples, RESTART):
            os.kill(pid, signal.SIGKILL)
            work.hear()
        time.sleep(0.2)

    for _ in range(FLOOD_REPEATS):
        began, since = time.monotonic(), time.time()
        work.go.write_text("\n")
        work.hear()
        samples.setdefault(LOGS, []).append(LOG_MEGABYTES / (time.monotonic() - began))
        time.sleep(REST_SECONDS)
        expect_logs_kept(manager, since)


def measure(kind: type[Manager], services: int, starts: int, idle_seconds: int) -> Figures:
    samples: Samples = {}
    for round_number in range(starts):
        with tempfile.TemporaryDirectory(prefix="reeve-bench-") as folder:
            work = Work(Path(folder), services)
            manager = kind(Path(folder), work.services)
            try:
                running = start(manager, work, COLD, samples)
                if round_number == starts - 1:
                    measure_running(manager, work, running, idle_seconds, samples)
                if isinstance(manager, Reeve):
                    quietly(manager.command("down", "--volumes", "-p", "bench"), manager.environment())
                    start(manager, work, WARM, samples)
            finally:
                manager.stop()
                os.close(work.reader)
    return {figure: statistics.median(values) for figure, values in samples.items()}
