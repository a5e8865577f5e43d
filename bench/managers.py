"""The supervisors under test. Each runs the same shell commands from a scratch folder of its own."""

import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOG_BYTES = 10 << 20
LOG_FILES = 5


def quietly(command: list[str], environment: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def children(pid: int) -> list[int]:
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()]


def parent(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Manager(ABC):
    name: str
    programs: list[str]

    def __init__(self, folder: Path, services: dict[str, str]) -> None:
        """Writes the configuration. `services` maps each name to the path of a script."""
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        self.configure(services)

    @abstractmethod
    def configure(self, services: dict[str, str]) -> None: ...

    @abstractmethod
    def start_command(self) -> list[str]: ...

    @abstractmethod
    def status_command(self) -> list[str] | None: ...

    @abstractmethod
    def own_pids(self, service_pids: list[int]) -> list[int]:
        """The manager and its helpers, without the services."""

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def start(self) -> None:
        self.process = subprocess.Popen(
            self.start_command(), env=self.environment(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def stop(self) -> None:
        if self.process is not None:
            self.process.send_signal(signal.SIGTERM)
            self.process.wait()


class Reeve(Manager):
    name = "Reeve"
    programs = []

    def configure(self, services: dict[str, str]) -> None:
        entries = {name: {"command": [script], "backoff": {"initial": "0s"}} for name, script in services.items()}
        (self.folder / "reeve.yaml").write_text(json.dumps({"name": "bench", "services": entries}, indent=1))

    def environment(self) -> dict[str, str]:
        return {**os.environ, "REEVE_HOME": str(self.folder / "home")}

    def command(self, *words: str) -> list[str]:
        return [str(ROOT / "reeve"), *words]

    def start_command(self) -> list[str]:
        return self.command("up", "-f", str(self.folder / "reeve.yaml"))

    def status_command(self) -> list[str]:
        return self.command("status", "-f", str(self.folder / "reeve.yaml"))

    def own_pids(self, service_pids: list[int]) -> list[int]:
        agent = int((self.folder / "home/run/agent.pid").read_text())
        return [agent, *children(agent), *map(parent, service_pids)]

    def stop(self) -> None:
        if self.process is not None:
            self.process.wait()
        quietly(self.command("agent", "stop", "--stop-services"), self.environment())


class Supervisord(Manager):
    name = "supervisord"
    programs = ["supervisord", "supervisorctl"]

    def configure(self, services: dict[str, str]) -> None:
        sections = [
            f"[supervisord]\nnodaemon=true\nminfds={8 * len(services) + 1024}\n"
            f"logfile={self.folder}/supervisord.log\npidfile={self.folder}/pid\n",
            f"[unix_http_server]\nfile={self.folder}/socket\n",
            f"[supervisorctl]\nserverurl=unix://{self.folder}/socket\n",
            "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n",
        ]
        for name, script in services.items():
            sections.append(
                f"[program:{name}]\ncommand={script}\nstartsecs=0\nautorestart=true\nredirect_stderr=true\n"
                f"stdout_logfile={self.folder}/{name}.log\nstdout_logfile_maxbytes={LOG_BYTES}\n"
                f"stdout_logfile_backups={LOG_FILES - 1}\n"
            )
        (self.folder / "supervisord.conf").write_text("\n".join(sections))

    def start_command(self) -> list[str]:
        return ["supervisord", "-c", str(self.folder / "supervisord.conf")]

    def status_command(self) -> list[str]:
        return ["supervisorctl", "-c", str(self.folder / "supervisord.conf"), "status"]

    def own_pids(self, service_pids: list[int]) -> list[int]:
        return list({parent(pid) for pid in service_pids})


class S6(Manager):
    name = "s6"
    programs = ["s6-svscan", "s6-log"]

    def configure(self, services: dict[str, str]) -> None:
        self.count = len(services)
        for name, script in services.items():
            service = self.folder / "scan" / name
            (service / "log").mkdir(parents=True)
            (service / "run").symlink_to(script)
            logger = service / "log/run"
            logger.write_text(f"#!/bin/sh\nexec s6-log -b n{LOG_FILES - 1} s{LOG_BYTES} {self.folder}/{name}.logs\n")
            logger.chmod(0o755)

    def start_command(self) -> list[str]:
        return ["s6-svscan", "-c", str(2 * self.count + 2), str(self.folder / "scan")]

    def status_command(self) -> None:
        return None

    def own_pids(self, service_pids: list[int]) -> list[int]:
        assert self.process is not None
        supervisors = children(self.process.pid)
        below = [pid for supervisor in supervisors for pid in children(supervisor)]
        return [self.process.pid, *supervisors, *(set(below) - set(service_pids))]


MANAGERS: list[type[Manager]] = [Reeve, Supervisord, S6]
