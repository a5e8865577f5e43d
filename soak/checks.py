"""Invariants that must hold after the faults have ended."""

import json
import os
import re
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from harness import InvariantViolation, Instance, Harness, descendants, read

# A shim retries a full disk only on its next write, and a line's timestamp is the time when the shim read it.
SLACK_SECONDS = 2
SILENCE_SECONDS = 10
SETTLE_SECONDS = 4


def steady_runs(instances: list[Instance]) -> dict[str, tuple[int, int]]:
    return {instance["name"]: (instance["pid"], instance["restarts"]) for instance in instances if instance["project"] == "steady"}


def time_of(record: dict[str, str]) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()


def was_full_throughout(start: float, end: float, full: list[tuple[float, float]]) -> bool:
    """`full` lists the disk-full intervals in order. Intervals that nearly touch are merged."""
    covered = None
    for first, last in full:
        if first - SLACK_SECONDS <= (start if covered is None else covered) and start <= last + SLACK_SECONDS:
            covered = last + SLACK_SECONDS
    return covered is not None and end <= covered


def count_lines(harness: Harness, service: str, full: list[tuple[float, float]]) -> int:
    """Checks that lines are numbered consecutively, except where the disk was full and the log records a loss."""
    asked = time.time()
    records = [json.loads(line) for line in harness.run_checked("logs", "-p", "steady", "--json", "--tail", "all", service).splitlines()]
    last, since_loss = 0, 3
    for index, record in enumerate(records):
        if record["stream"] == "reeve":
            if not was_full_throughout(time_of(records[index - 1]), time_of(records[min(index + 1, len(records) - 1)]), full):
                raise InvariantViolation(f"{service} lost output after line {last}, though there was room")
            since_loss = 0
            continue
        since_loss += 1
        torn = since_loss == 1 or any(following["stream"] == "reeve" for following in records[index + 1 : index + 2])
        if torn:
            continue
        number = int(record["raw"])
        if number <= last or (number != last + 1 and since_loss > 2):
            raise InvariantViolation(f"{service} has line {number} after line {last}")
        last = number
    if last == 0 or time_of(records[-1]) < asked - SILENCE_SECONDS:
        raise InvariantViolation(f"the log of {service} stops after line {last}")
    return last


def expect_no_crash(harness: Harness) -> None:
    """Checks the log, because the keeper hides a crash by starting another agent."""
    for log in harness.home.glob("log/agent.log*"):
        if crash := re.search(r"exits after a failure.*(\n.*){0,12}", log.read_text(errors="replace")):
            raise InvariantViolation(f"an agent crashed: {crash[0]}")


def expect_one_vmm_each() -> None:
    runs = Counter(run for pid in descendants() if "qemu" in read(pid, "comm") or "firecracker" in read(pid, "comm")
                   for run in set(re.findall(r"/run\.([^/\n]+)", read(pid, "cgroup"))))
    if doubled := [run for run, count in runs.items() if count > 1]:
        raise InvariantViolation(f"two VMMs ran for {doubled}")


@dataclass(frozen=True)
class Footprint:
    threads: int
    descriptors: int
    megabytes: int

    @staticmethod
    def of(pid: int) -> "Footprint":
        """Measured at rest, after the agent has released what a burst of work allocated."""
        time.sleep(SETTLE_SECONDS)
        anonymous = re.search(r"RssAnon:\s*(\d+)", read(pid, "status"))
        assert anonymous
        # Skips the carrier threads of virtual threads: their number is bounded, and they start on demand.
        threads = [task for task in os.listdir(f"/proc/{pid}/task") if not read(pid, f"task/{task}/comm").startswith("ForkJoinPool-")]
        return Footprint(len(threads), len(os.listdir(f"/proc/{pid}/fd")), int(anonymous[1]) >> 10)

    def exceeds(self, earlier: "Footprint") -> bool:
        """The margins allow for the JVM's pools and for late JIT compilation."""
        return self.threads > earlier.threads + 6 or self.descriptors > earlier.descriptors + 4 or self.megabytes > earlier.megabytes * 1.25 + 8
