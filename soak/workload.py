"""The services, the commands that change them, and the state expected after those commands."""

import json
import random
import re
import shutil
from dataclasses import dataclass, field
from typing import Any

from harness import InvariantViolation, Instance, Harness, run_on_host

COUNTER = "n=0; while :; do n=$$((n+1)); echo $$n; sleep 0.05; done"

# A second copy of a service fails to take the lock, and records that. A guest shares no directory, so its VMMs are counted instead.
LOCKER = """
exec 9>$$LOCKS/$$NAME
$$LOCKS/ld-*.so* --library-path $$LOCKS $$LOCKS/flock -n 9 || echo $$NAME >>$$LOCKS/doubled
exec sleep 100000
"""
SLEEPER = "exec sleep 100000"


@dataclass
class Expectation:
    """The values that are allowed. An interrupted command may or may not have been stored, so it adds a value."""

    possible: set[Any] = field(default_factory=set)

    def record(self, value: Any, acknowledged: bool) -> None:
        self.possible = {value} if acknowledged else self.possible | {value}


class Workload:
    """Project `steady` never changes, `churn` changes one service at a time, and `brief` goes up and down as a whole."""

    def __init__(self, harness: Harness, runtimes: list[str], rng: random.Random) -> None:
        self.harness = harness
        self.runtimes = runtimes
        self.rng = rng
        self.locks = harness.directory / "locks"
        self.locks.mkdir(mode=0o755)
        flock = shutil.which("flock") or "flock"  # which the image lacks
        for file in [flock, *re.findall(r"(/\S+) \(", run_on_host("ldd", flock))]:
            shutil.copy(file, self.locks)
        counts = {"process": 4, "container": 2, "microvm": 1}
        self.churned = {f"{runtime}{n}": runtime for runtime in runtimes for n in range(counts[runtime])}
        self.written = dict.fromkeys(self.churned, 0)
        self.versions = {name: Expectation({0}) for name in self.churned}
        self.wanted = {name: Expectation({True}) for name in self.churned}
        self.secret = Expectation({"0"})
        self.brief = Expectation({False})
        self.changes = 0
        self.acknowledged = 0
        self.calm = False

    def begin(self) -> None:
        self.harness.run_checked("secret", "set", "key", stdin="0")
        self.write("steady", {runtime: self.service(runtime, runtime, COUNTER) for runtime in self.runtimes})
        quick = [runtime for runtime in self.runtimes if runtime != "microvm"]
        self.write("brief", {runtime: self.service(f"brief-{runtime}", runtime, LOCKER) for runtime in quick})
        self.write_churn()
        for project in ("steady", "churn"):
            self.harness.run_checked("up", "-f", self.manifest(project))

    def service(self, name: str, runtime: str, script: str) -> dict[str, Any]:
        service: dict[str, Any] = {
            "command": ["sh", "-c", SLEEPER if runtime == "microvm" and script == LOCKER else script],
            "environment": {"NAME": name, "LOCKS": str(self.locks), "VERSION": self.written.get(name, 0)},
            "restart": "always",
            "backoff": {"initial": "100ms", "max": "1s"},
            "stop_grace_period": "1s",
            "start_timeout": "5m",
            # So that the numbered lines cross many rotations, and none is pruned.
            "logging": {"options": {"max-size": "4k", "max-file": 1000}},
        }
        if runtime != "process":
            service |= {"image": "box", "runtime": runtime}
        if runtime == "container":
            service |= {"volumes": [f"{self.locks}:{self.locks}"], "init": True}
        if runtime == "microvm":
            service |= {"mem_limit": "128m"}
        return service

    def manifest(self, project: str) -> str:
        return str(self.harness.directory / f"{project}.yaml")

    def write(self, project: str, services: dict[str, Any], **more: Any) -> None:
        with open(self.manifest(project), "w", encoding="utf-8") as file:
            json.dump({"name": project, "services": services, **more}, file, indent=1)

    def write_churn(self) -> None:
        services = {name: self.service(name, runtime, LOCKER) | {"secrets": ["key"]} for name, runtime in self.churned.items()}
        self.write("churn", services, secrets={"key": {"external": True}})

    def command(self) -> None:
        """Runs one random command."""
        name = self.rng.choice(list(self.churned))
        action = self.rng.choice([self.apply, self.apply, self.stop, self.start, self.rotate, self.execute, self.toggle])
        self.changes += 1
        action(name)

    def query(self) -> None:
        self.harness.run(self.rng.choice(["status", "logs"]), "-p", "churn")

    def try_command(self, *arguments: str, stdin: str = "") -> bool:
        """Returns whether the command succeeded. Without faults, it must."""
        succeeded = self.harness.run(*arguments, stdin=stdin, check=self.calm).returncode == 0
        self.acknowledged += succeeded
        return succeeded

    def apply(self, name: str) -> None:
        self.written[name] = self.changes
        self.write_churn()
        acknowledged = self.try_command("up", "--no-wait", "-f", self.manifest("churn"), name)
        self.versions[name].record(self.changes, acknowledged)
        self.wanted[name].record(True, acknowledged)

    def stop(self, name: str) -> None:
        self.wanted[name].record(False, self.try_command("stop", "-p", "churn", name))

    def start(self, name: str) -> None:
        self.wanted[name].record(True, self.try_command("start", "--no-wait", "-p", "churn", name))

    def rotate(self, _: str) -> None:
        value = str(self.changes)
        self.secret.record(value, self.try_command("secret", "set", "--no-wait", "key", stdin=value))

    def execute(self, name: str) -> None:
        """It may fail even when calm, since the service may be stopped or restarting."""
        text = "".join(f"{number}\n" for number in range(20_000))
        echo = self.harness.run("exec", "-p", "churn", name, "--", "cat", stdin=text)
        self.acknowledged += echo.returncode == 0
        if echo.returncode == 0 and echo.stdout != text:
            raise InvariantViolation(f"exec in {name} exited 0 with wrong output: {len(echo.stdout)} characters for {len(text)}")

    def toggle(self, _: str) -> None:
        up = self.brief.possible != {True}
        self.brief.record(up, self.try_command(*(["up", "--no-wait"] if up else ["down"]), "-f", self.manifest("brief")))

    def find_violation(self, instances: list[Instance]) -> str:
        """Describes the first expectation that the services do not meet. Empty if they meet all."""
        churn = {instance["name"]: instance for instance in instances if instance["project"] == "churn"}
        brief = [instance["state"] for instance in instances if instance["project"] == "brief"]
        if bool(brief) not in self.brief.possible or set(brief) - {"running"}:
            return f"brief is {brief}, and being up should be one of {self.brief.possible}"
        for name in self.churned:
            state = churn.get(name, {}).get("state")
            if state not in {"running" if wanted else "stopped" for wanted in self.wanted[name].possible}:
                return f"{name} is {churn.get(name)}, and being wanted should be one of {self.wanted[name].possible}"
            if state == "running":
                script = 'echo $VERSION $(cat "${REEVE_SECRETS_DIR:-/run/secrets}/key")'
                seen = self.harness.run("exec", "-p", "churn", name, "--", "sh", "-c", script)
                allowed = {f"{version} {key}\n" for version in self.versions[name].possible for key in self.secret.possible}
                if seen.stdout not in allowed:
                    return f"{name} has the version and secret {seen.stdout!r} {seen.stderr}, and should have one of {allowed}"
        return ""
