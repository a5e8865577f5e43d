"""What must hold once the faults are over."""

import json
import os
import re
import time
from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from rig import Broken, Instance, Rig, descendants, read

# A shim tries the disk again only with its next write, and a line's time is that of the shim's read.
SLACK_SECONDS = 2
SILENCE_SECONDS = 10
REST_SECONDS = 4


def steady_runs(instances: list[Instance]) -> dict[str, tuple[int, int]]:
    return {one["name"]: (one["pid"], one["restarts"]) for one in instances if one["project"] == "steady"}


def time_of(record: dict[str, str]) -> float:
    return datetime.fromisoformat(record["time"]).timestamp()


def was_full_throughout(start: float, end: float, full: list[tuple[float, float]]) -> bool:
    """`full` are the spans in order, and those that nearly touch count as one."""
    covered = None
    for first, last in full:
        if first - SLACK_SECONDS <= (start if covered is None else covered) and start <= last + SLACK_SECONDS:
            covered = last + SLACK_SECONDS
    return covered is not None and end <= covered


def count_lines(rig: Rig, service: str, full: list[tuple[float, float]]) -> int:
    """Each line is the last one's number plus one, unless the disk was full and the log says that output was lost."""
    asked = time.time()
    records = [json.loads(line) for line in rig.must("logs", "-p", "steady", "--json", "--tail", "all", service).splitlines()]
    last, since_loss = 0, 3
    for index, record in enumerate(records):
        if record["stream"] == "reeve":
            if not was_full_throughout(time_of(records[index - 1]), time_of(records[min(index + 1, len(records) - 1)]), full):
                raise Broken(f"{service} lost output after line {last}, though there was room")
            since_loss = 0
            continue
        since_loss += 1
        torn = since_loss == 1 or any(following["stream"] == "reeve" for following in records[index + 1 : index + 2])
        if torn:
            continue
        number = int(record["raw"])
        if number <= last or (number != last + 1 and since_loss > 2):
            raise Broken(f"{service} has line {number} after line {last}")
        last = number
    if last == 0 or time_of(records[-1]) < asked - SILENCE_SECONDS:
        raise Broken(f"the log of {service} stops after line {last}")
    return last


def expect_no_crash(rig: Rig) -> None:
    """The keeper would start another agent, and so hide it."""
    for log in rig.home.glob("log/agent.log*"):
        if crash := re.search(r"exits after a failure.*(\n.*){0,12}", log.read_text(errors="replace")):
            raise Broken(f"an agent ended by itself: {crash[0]}")


def expect_one_vmm_each() -> None:
    runs = Counter(run for pid in descendants() if "qemu" in read(pid, "comm") or "firecracker" in read(pid, "comm")
                   for run in set(re.findall(r"/run\.([^/\n]+)", read(pid, "cgroup"))))
    if doubled := [run for run, count in runs.items() if count > 1]:
        raise Broken(f"two VMMs ran for {doubled}")


@dataclass(frozen=True)
class Footprint:
    threads: int
    descriptors: int
    megabytes: int

    @staticmethod
    def of(pid: int) -> "Footprint":
        """At rest, when the agent has given back what a burst of work took."""
        time.sleep(REST_SECONDS)
        anonymous = re.search(r"RssAnon:\s*(\d+)", read(pid, "status"))
        assert anonymous
        # The carriers of virtual threads are bounded, and start only as bursts of work need them.
        threads = [task for task in os.listdir(f"/proc/{pid}/task") if not read(pid, f"task/{task}/comm").startswith("ForkJoinPool-")]
        return Footprint(len(threads), len(os.listdir(f"/proc/{pid}/fd")), int(anonymous[1]) >> 10)

    def outgrows(self, earlier: "Footprint") -> bool:
        """The margins are for the JVM's pools and for code that is compiled late."""
        return self.threads > earlier.threads + 6 or self.descriptors > earlier.descriptors + 4 or self.megabytes > earlier.megabytes * 1.25 + 8
