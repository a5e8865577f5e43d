"""A home on a small disk of its own, and the commands and processes that belong to it."""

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
PATIENCE_SECONDS = 120
SET_CHILD_SUBREAPER = 36
SECRETS = Path("/dev/shm")

Instance = dict[str, Any]


class Broken(Exception):
    """Reeve has not kept its promise."""


def host(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def eventually(complaint: Callable[[], str]) -> None:
    """Waits until there is none."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while found := complaint():
        if time.monotonic() > deadline:
            raise Broken(found)
        time.sleep(0.3)


def read(pid: int, name: str) -> str:
    """Empty if the process is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def parent(pid: int) -> int:
    fields = read(pid, "stat").rpartition(")")[2].split()
    return int(fields[1]) if fields else 0


def fork_below_reaper() -> None:
    """Returns in a child. This process stays as the init of all that is orphaned below it, and exits as the child does."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if child := os.fork():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGINT))
        while (ended := os.wait())[0] != child:
            pass
        os._exit(os.waitstatus_to_exitcode(ended[1]))


def descendants() -> list[int]:
    """Those of the reaper: all that Reeve has started here, and nothing else."""
    parents = {int(name): parent(int(name)) for name in os.listdir("/proc") if name.isdigit()}
    found = [os.getppid()]
    for pid in found:
        found += [child for child, its in parents.items() if its == pid]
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


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.disk = folder / "disk"
        self.home = self.disk / "home"
        self.disk.mkdir()
        host("mkfs.ext4", "-q", "-m", "0", folder / "disk.ext4", f"{DISK_BYTES >> 10}k")
        host("mount", "-o", "loop", folder / "disk.ext4", self.disk)
        host("mount", "-t", "tmpfs", "soak", SECRETS)
        host("ip", "link", "set", "lo", "up")
        self.environment = {**os.environ, "REEVE_HOME": str(self.home), "REEVE_SYSTEMD": "no"}

    def run(self, *words: str, given: str = "", check: bool = False) -> subprocess.CompletedProcess[str]:
        command = [str(ROOT / "reeve"), *words]
        try:
            result = subprocess.run(
                command, input=given, env=self.environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
            )
        except subprocess.TimeoutExpired as late:
            raise Broken(f"`reeve {' '.join(words)}` hangs") from late
        if check and result.returncode != 0:
            raise Broken(f"`reeve {' '.join(words)}` exited {result.returncode}: {result.stderr}")
        return result

    def must(self, *words: str, given: str = "") -> str:
        return self.run(*words, given=given, check=True).stdout

    def instances(self) -> list[Instance]:
        """Empty if the agent cannot say."""
        result = self.run("status", "--all", "--json")
        return list(json.loads(result.stdout)["services"]) if result.returncode == 0 else []

    def agents(self) -> list[int]:
        """Also one that is only starting."""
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

    def traces(self) -> set[str]:
        """What services leave on a host while they exist."""
        lines = host("ip", "-brief", "link") + host("nft", "list", "tables") + host("findmnt", "-rno", "TARGET")
        state = self.home / "state"
        folders = [*state.glob("instances/*"), *state.glob("containers/*.*"), *state.glob("one-offs/*"), *state.glob("acts/*")]
        return {*lines.splitlines(), *map(str, folders), *map(str, SECRETS.iterdir())}
