"""A Reeve home on a small dedicated disk, and helpers for its commands and processes."""

import ctypes
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DISK_BYTES = 2 << 30
TIMEOUT_SECONDS = 120
SET_CHILD_SUBREAPER = 36
SECRETS = Path("/dev/shm")

Instance = dict[str, Any]


class InvariantViolation(Exception):
    """One of Reeve's guarantees was violated."""


def run_on_host(*arguments: str | Path) -> str:
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, text=True).stdout


def eventually(problem: Callable[[], str]) -> None:
    """Polls until `problem` returns an empty string."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while found := problem():
        if time.monotonic() > deadline:
            raise InvariantViolation(found)
        time.sleep(0.3)


def read(pid: int, name: str) -> str:
    """Empty if the process is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def parent(pid: int) -> int:
    fields = read(pid, "stat").rpartition(")")[2].split()
    return int(fields[1]) if fields else 0


def fork_under_subreaper() -> None:
    """Forks, and returns in the child. The parent becomes a subreaper for all orphans, and exits with the child's code."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if child := os.fork():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGINT))
        while (ended := os.wait())[0] != child:
            pass
        os._exit(os.waitstatus_to_exitcode(ended[1]))


def descendants() -> list[int]:
    """The subreaper's descendants, which are exactly the processes that Reeve has started here."""
    parents = {int(name): parent(int(name)) for name in os.listdir("/proc") if name.isdigit()}
    found = [os.getppid()]
    for pid in found:
        found += [child for child, parent_pid in parents.items() if parent_pid == pid]
    return [pid for pid in found[1:] if pid != os.getpid() and read(pid, "cmdline")]


def kill(pid: int) -> bool:
    with suppress(ProcessLookupError):
        handle = os.pidfd_open(pid)
        try:
            if pid in descendants():
                signal.pidfd_send_signal(handle, signal.SIGKILL)
                return True
        finally:
            os.close(handle)
    return False


class Harness:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.disk = directory / "disk"
        self.home = self.disk / "home"
        self.disk.mkdir()
        run_on_host("mkfs.ext4", "-q", "-m", "0", directory / "disk.ext4", f"{DISK_BYTES >> 10}k")
        run_on_host("mount", "-o", "loop", directory / "disk.ext4", self.disk)
        run_on_host("mount", "-t", "tmpfs", "soak", SECRETS)
        run_on_host("ip", "link", "set", "lo", "up")
        self.environment = {**os.environ, "REEVE_HOME": str(self.home), "REEVE_SYSTEMD": "no"}

    def run(self, *arguments: str, stdin: str = "", check: bool = False) -> subprocess.CompletedProcess[str]:
        command = [str(ROOT / "reeve"), *arguments]
        try:
            result = subprocess.run(
                command, input=stdin, env=self.environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired as timeout:
            raise InvariantViolation(f"`reeve {' '.join(arguments)}` hangs") from timeout
        if check and result.returncode != 0:
            raise InvariantViolation(f"`reeve {' '.join(arguments)}` exited {result.returncode}: {result.stderr}")
        return result

    def run_checked(self, *arguments: str, stdin: str = "") -> str:
        return self.run(*arguments, stdin=stdin, check=True).stdout

    def instances(self) -> list[Instance]:
        """Empty if `status` fails."""
        result = self.run("status", "--all", "--json")
        return list(json.loads(result.stdout)["services"]) if result.returncode == 0 else []

    def agents(self) -> list[int]:
        """Includes an agent that is still starting."""
        return [pid for pid in descendants() if "dev.reeve.Main\0agent\0run" in read(pid, "cmdline") and self.is_java(pid)]

    @staticmethod
    def keepers() -> list[int]:
        return [pid for pid in descendants() if read(pid, "comm") == "reeve-keeper\n"]

    @staticmethod
    def is_java(pid: int) -> bool:
        return read(pid, "comm") == "java\n"

    def fill_disk(self) -> None:
        with open(self.disk / "filler", "ab", buffering=0) as filler:
            for size in (1 << 26, 1 << 20, 1 << 12):
                with suppress(OSError):
                    while True:
                        os.posix_fallocate(filler.fileno(), os.fstat(filler.fileno()).st_size, size)

    def empty_disk(self) -> None:
        (self.disk / "filler").unlink(missing_ok=True)

    def host_resources(self) -> set[str]:
        """The links, tables, mounts and files that running services create on the host."""
        lines = run_on_host("ip", "-brief", "link") + run_on_host("nft", "list", "tables") + run_on_host("findmnt", "-rno", "TARGET")
        state = self.home / "state"
        directories = [*state.glob("instances/*"), *state.glob("containers/*.*"), *state.glob("one-offs/*"), *state.glob("acts/*")]
        return {*lines.splitlines(), *map(str, directories), *map(str, SECRETS.iterdir())}
