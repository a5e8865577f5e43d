"""What every benchmark needs: a network and a home of its own, and commands."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LAUNCHER = str(ROOT / "reeve")
ALONE = "REEVE_BENCH_ALONE"


def quietly(command: list[str], environment: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def launch(command: list[str], environment: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} exited {done.returncode}: {done.stderr}")
    return done.stdout.strip()


def reeve(*words: str | Path) -> str:
    return output(LAUNCHER, *words)


def has_network() -> bool:
    return ALONE not in os.environ


def alone(preparation: str = "") -> list[str]:
    """The command that runs this script again with nothing but loopback, and with mounts of its own."""
    script = f'ip link set lo up\n{preparation}\n{ALONE}=1 exec "$@"'
    return ["unshare", "--net", "--mount", "sh", "-ec", script, "sh", sys.executable, *sys.argv]


def leave_network(preparation: str = "") -> None:
    """So that no peer can reach a cloud's metadata or its maker, and no rule or link is left on the host."""
    if has_network():
        reeve("--version")  # builds, if need be
        os.execvp("unshare", alone(preparation))


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that has the home and the manifest of the commands that follow."""
    with tempfile.TemporaryDirectory(prefix="reeve-bench-") as name:
        os.environ.update(REEVE_HOME=f"{name}/home", REEVE_SYSTEMD="no", COMPOSE_FILE=f"{name}/reeve.yaml")
        yield Path(name)


def test_image(folder: Path, name: str, tag: str) -> Path:
    """Makes an archive of one of the tests' images."""
    archive = folder / f"{name}.tar"
    output(ROOT / "scripts/test-images", folder / "layout")
    output("skopeo", "copy", f"oci:{folder}/layout:{name}", f"docker-archive:{archive}:{tag}")
    return archive
