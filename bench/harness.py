"""Shared by the benchmarks: network isolation, a temporary home, and helpers to run commands."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAUNCHER = str(ROOT / "reeve")
ISOLATED = "REEVE_BENCH_ISOLATED"


def run_quietly(command: list[str], environment: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def launch(command: list[str], environment: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} exited {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def reeve(*arguments: str | Path) -> str:
    return output(LAUNCHER, *arguments)


def has_network() -> bool:
    return ISOLATED not in os.environ


def isolated_command(preparation: str = "") -> list[str]:
    """Returns a command that reruns this script in a new mount namespace and a network with only loopback."""
    script = f'ip link set lo up\n{preparation}\n{ISOLATED}=1 exec "$@"'
    return ["unshare", "--net", "--mount", "sh", "-ec", script, "sh", sys.executable, *sys.argv]


def isolate_network(preparation: str = "") -> None:
    """Reruns this script isolated, so that no tool can reach cloud metadata or its vendor, or leave rules or links on the host."""
    if has_network():
        reeve("--version")  # builds Reeve if needed
        os.execvp("unshare", isolated_command(preparation))


@contextmanager
def temporary_home() -> Iterator[Path]:
    """A temporary directory for the home and the manifest of subsequent commands."""
    with tempfile.TemporaryDirectory(prefix="reeve-bench-") as name:
        os.environ.update(REEVE_HOME=f"{name}/home", REEVE_SYSTEMD="no", COMPOSE_FILE=f"{name}/reeve.yaml")
        yield Path(name)


def test_image(directory: Path, name: str, tag: str) -> Path:
    """Builds an archive of one of the test images."""
    archive = directory / f"{name}.tar"
    output(ROOT / "scripts/test-images", directory / "layout")
    output("skopeo", "copy", f"oci:{directory}/layout:{name}", f"docker-archive:{archive}:{tag}")
    return archive
