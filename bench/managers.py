"""The supervisors under test. Each runs the same shell commands from its own temporary directory."""

import json
import os
import resource
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

from harness import LAUNCHER, launch, run_quietly

LOG_BYTES = 10 << 20
LOG_FILES = 5
NOBODY = 65534


def children(pid: int) -> list[int]:
    found: list[int] = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, (task / "children").read_text().split())
    return found


def parent(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


class Manager(ABC):
    name: str
    programs: list[str]

    def __init__(self, directory: Path, services: dict[str, str]) -> None:
        """Writes the configuration. `services` maps each name to the path of a script."""
        self.directory = directory
        self.process: subprocess.Popen[bytes] | None = None
        self.configure(services)

    @abstractmethod
    def configure(self, services: dict[str, str]) -> None: ...

    @abstractmethod
    def start_command(self) -> list[str]: ...

    @abstractmethod
    def status_command(self) -> list[str] | None: ...

    @abstractmethod
    def manager_pids(self, service_pids: list[int]) -> list[int]:
        """The manager and its helpers, without the services."""

    @abstractmethod
    def log_files(self, service: str) -> list[Path]: ...

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def start(self) -> None:
        self.process = launch(self.start_command(), self.environment())

    def stop(self) -> None:
        if self.process is not None:
            self.process.send_signal(signal.SIGTERM)
            self.process.wait()


class Reeve(Manager):
    name = "Reeve"
    programs = []

    def configure(self, services: dict[str, str]) -> None:
        self.write_manifest(services, {})

    def write_manifest(self, services: dict[str, str], more: dict[str, object]) -> None:
        entries = {name: more | {"command": [script], "backoff": {"initial": "0s"}} for name, script in services.items()}
        (self.directory / "reeve.yaml").write_text(json.dumps({"name": "bench", "services": entries}, indent=1))

    def environment(self) -> dict[str, str]:
        return {**os.environ, "REEVE_HOME": str(self.directory / "home")}

    def command(self, *arguments: str) -> list[str]:
        return [LAUNCHER, *arguments]

    def start_command(self) -> list[str]:
        return self.command("up", "-f", str(self.directory / "reeve.yaml"))

    def status_command(self) -> list[str]:
        return self.command("status", "-f", str(self.directory / "reeve.yaml"))

    def manager_pids(self, service_pids: list[int]) -> list[int]:
        agent = int((self.directory / "home/run/agent.pid").read_text())
        return [agent, parent(agent), *children(agent), *map(parent, service_pids)]

    def log_files(self, service: str) -> list[Path]:
        return list(self.directory.glob(f"home/log/bench/{service}.1/*.log"))

    def stop(self) -> None:
        if self.process is not None:
            self.process.wait()
        run_quietly(self.command("agent", "stop", "--stop-services"), self.environment())


class Supervisord(Manager):
    name = "supervisord"
    programs = ["supervisord", "supervisorctl"]

    def configure(self, services: dict[str, str]) -> None:
        sections = [
            f"[supervisord]\nnodaemon=true\nlogfile={self.directory}/supervisord.log\npidfile={self.directory}/pid\n",
            f"[unix_http_server]\nfile={self.directory}/socket\n",
            f"[supervisorctl]\nserverurl=unix://{self.directory}/socket\n",
            "[rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n",
        ]
        for name, script in services.items():
            sections.append(
                f"[program:{name}]\ncommand={script}\nstartsecs=0\nautorestart=true\nredirect_stderr=true\n"
                f"stdout_logfile={self.directory}/{name}.log\nstdout_logfile_maxbytes={LOG_BYTES}\n"
                f"stdout_logfile_backups={LOG_FILES - 1}\n"
            )
        (self.directory / "supervisord.conf").write_text("\n".join(sections))

    def start_command(self) -> list[str]:
        """Uses prlimit instead of `minfds`, which would make each child close that many descriptors."""
        return ["prlimit", f"--nofile={resource.getrlimit(resource.RLIMIT_NOFILE)[1]}", "supervisord", "-c", str(self.directory / "supervisord.conf")]

    def status_command(self) -> list[str]:
        return ["supervisorctl", "-c", str(self.directory / "supervisord.conf"), "status"]

    def manager_pids(self, service_pids: list[int]) -> list[int]:
        return list({parent(pid) for pid in service_pids})

    def log_files(self, service: str) -> list[Path]:
        return list(self.directory.glob(f"{service}.log*"))


class S6(Manager):
    name = "s6"
    programs = ["s6-svscan", "s6-log"]

    def configure(self, services: dict[str, str]) -> None:
        self.count = len(services)
        for name, script in services.items():
            service = self.directory / "scan" / name
            (service / "log").mkdir(parents=True)
            (service / "run").symlink_to(script)
            logger = service / "log/run"
            logger.write_text(f"#!/bin/sh\nexec s6-log -b n{LOG_FILES - 1} s{LOG_BYTES} {self.directory}/{name}.logs\n")
            logger.chmod(0o755)

    def start_command(self) -> list[str]:
        return ["s6-svscan", "-c", str(2 * self.count + 2), str(self.directory / "scan")]

    def status_command(self) -> None:
        return None

    def manager_pids(self, service_pids: list[int]) -> list[int]:
        assert self.process is not None
        supervisors = children(self.process.pid)
        below = [pid for supervisor in supervisors for pid in children(supervisor)]
        return [self.process.pid, *supervisors, *(set(below) - set(service_pids))]

    def log_files(self, service: str) -> list[Path]:
        return list(self.directory.glob(f"{service}.logs/*"))


class Nomad(Manager):
    """One agent as both server and client, with its state on disk. It runs unprivileged so that it does not touch the host's cgroups."""

    name = "Nomad"
    programs = ["nomad", "setpriv"]

    def configure(self, services: dict[str, str]) -> None:
        data = self.directory / "nomad"
        data.mkdir()
        os.chown(data, NOBODY, NOBODY)
        agent = {
            "data_dir": str(data / "data"),
            "bind_addr": "127.0.0.1",
            "advertise": {"http": "127.0.0.1", "rpc": "127.0.0.1", "serf": "127.0.0.1"},
            "disable_update_check": True,
            "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
            "server": {"enabled": True, "bootstrap_expect": 1},
            "client": {
                "enabled": True,
                "network_interface": "lo",
                "cpu_total_compute": 100_000,
                "gc_max_allocs": 2 * len(services),
                "options": {
                    "driver.allowlist": "raw_exec",
                    "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
                },
            },
            "plugin": [{"raw_exec": {"config": {"enabled": True}}}],
        }
        groups = [
            {
                "Name": name,
                "RestartPolicy": {"Attempts": 100, "Delay": 0, "Interval": 600 * 10**9, "Mode": "delay"},
                "EphemeralDisk": {"SizeMB": 2 * LOG_FILES * (LOG_BYTES >> 20)},
                "Tasks": [
                    {
                        "Name": name,
                        "Driver": "raw_exec",
                        "Config": {"command": script},
                        "Resources": {"CPU": 10, "MemoryMB": 10},
                        "LogConfig": {"MaxFiles": LOG_FILES, "MaxFileSizeMB": LOG_BYTES >> 20},
                    }
                ],
            }
            for name, script in services.items()
        ]
        self.job = json.dumps({"Job": {"ID": "bench", "Type": "service", "TaskGroups": groups}})
        (self.directory / "agent.json").write_text(json.dumps(agent))
        (self.directory / "agent.json").chmod(0o644)

    def environment(self) -> dict[str, str]:
        data = str(self.directory / "nomad")
        return {"PATH": os.environ["PATH"], "HOME": data, "TMPDIR": data, "CHECKPOINT_DISABLE": "1"}

    def start_command(self) -> list[str]:
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return [*user, "nomad", "agent", "-config", str(self.directory / "agent.json")]

    def start(self) -> None:
        super().start()
        while not self.request("PUT", "/v1/jobs", self.job):
            if self.process is None or self.process.poll() is not None:
                raise RuntimeError("nomad did not start")
            time.sleep(0.02)

    @staticmethod
    def request(method: str, path: str, body: str | None = None) -> bool:
        try:
            with closing(HTTPConnection("127.0.0.1", 4646)) as connection:
                connection.request(method, path, body)
                return connection.getresponse().status == 200
        except OSError:
            return False

    def status_command(self) -> list[str]:
        return ["nomad", "job", "status", "bench"]

    def manager_pids(self, service_pids: list[int]) -> list[int]:
        assert self.process is not None
        return [self.process.pid, *children(self.process.pid)]

    def log_files(self, service: str) -> list[Path]:
        return list(self.directory.glob(f"nomad/data/alloc/*/alloc/logs/{service}.stdout.*"))

    def stop(self) -> None:
        """Kills the whole process tree, because Nomad's executors and their tasks would outlive it."""
        if self.process is not None and self.process.poll() is None:
            tree = [self.process.pid]
            self.process.send_signal(signal.SIGSTOP)
            for pid in tree:
                tree += children(pid)
            for pid in tree:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait()
