"""The services, the commands that change them, and what those commands have promised."""

import json
import random
import re
import shutil
from dataclasses import dataclass, field
from typing import Any

from rig import Broken, Instance, Rig, host

COUNTER = "n=0; while :; do n=$$((n+1)); echo $$n; sleep 0.05; done"

# A second copy of a service cannot get its lock, and says so. A guest shares no folder, so its VMMs are counted.
LOCKER = """
exec 9>$$LOCKS/$$NAME
$$LOCKS/ld-*.so* --library-path $$LOCKS $$LOCKS/flock -n 9 || echo $$NAME >>$$LOCKS/doubled
exec sleep 100000
"""
SLEEPER = "exec sleep 100000"


@dataclass
class Promise:
    """What may be so. A command that was cut off may have been stored or not, and so adds to it."""

    possible: set[Any] = field(default_factory=set)

    def note(self, value: Any, acknowledged: bool) -> None:
        self.possible = {value} if acknowledged else self.possible | {value}


class Work:
    """Project `steady` is never touched, `churn` is changed service by service, and `brief` comes and goes whole."""

    def __init__(self, rig: Rig, runtimes: list[str], chance: random.Random) -> None:
        self.rig = rig
        self.runtimes = runtimes
        self.chance = chance
        self.locks = rig.folder / "locks"
        self.locks.mkdir(mode=0o755)
        flock = shutil.which("flock") or "flock"  # which the image lacks
        for file in [flock, *re.findall(r"(/\S+) \(", host("ldd", flock))]:
            shutil.copy(file, self.locks)
        counts = {"process": 4, "container": 2, "microvm": 1}
        self.churned = {f"{runtime}{n}": runtime for runtime in runtimes for n in range(counts[runtime])}
        self.written = dict.fromkeys(self.churned, 0)
        self.versions = {name: Promise({0}) for name in self.churned}
        self.wanted = {name: Promise({True}) for name in self.churned}
        self.secret = Promise({"0"})
        self.brief = Promise({False})
        self.changes = 0
        self.acknowledged = 0
        self.calm = False

    def begin(self) -> None:
        self.rig.must("secret", "set", "key", given="0")
        self.write("steady", {runtime: self.service(runtime, runtime, COUNTER) for runtime in self.runtimes})
        quick = [runtime for runtime in self.runtimes if runtime != "microvm"]
        self.write("brief", {runtime: self.service(f"brief-{runtime}", runtime, LOCKER) for runtime in quick})
        self.write_churn()
        for project in ("steady", "churn"):
            self.rig.must("up", "-f", self.manifest(project))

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
        return str(self.rig.folder / f"{project}.yaml")

    def write(self, project: str, services: dict[str, Any], **more: Any) -> None:
        with open(self.manifest(project), "w", encoding="utf-8") as file:
            json.dump({"name": project, "services": services, **more}, file, indent=1)

    def write_churn(self) -> None:
        services = {name: self.service(name, runtime, LOCKER) | {"secrets": ["key"]} for name, runtime in self.churned.items()}
        self.write("churn", services, secrets={"key": {"external": True}})

    def command(self) -> None:
        """One, at random."""
        name = self.chance.choice(list(self.churned))
        action = self.chance.choice([self.apply, self.apply, self.stop, self.start, self.rotate, self.execute, self.toggle])
        self.changes += 1
        action(name)

    def ask(self) -> None:
        self.rig.run(self.chance.choice(["status", "logs"]), "-p", "churn")

    def said(self, *words: str, given: str = "") -> bool:
        """While it is calm, every change must be taken."""
        succeeded = self.rig.run(*words, given=given, check=self.calm).returncode == 0
        self.acknowledged += succeeded
        return succeeded

    def apply(self, name: str) -> None:
        self.written[name] = self.changes
        self.write_churn()
        acknowledged = self.said("up", "--no-wait", "-f", self.manifest("churn"), name)
        self.versions[name].note(self.changes, acknowledged)
        self.wanted[name].note(True, acknowledged)

    def stop(self, name: str) -> None:
        self.wanted[name].note(False, self.said("stop", "-p", "churn", name))

    def start(self, name: str) -> None:
        self.wanted[name].note(True, self.said("start", "--no-wait", "-p", "churn", name))

    def rotate(self, _: str) -> None:
        value = str(self.changes)
        self.secret.note(value, self.said("secret", "set", "--no-wait", "key", given=value))

    def execute(self, name: str) -> None:
        """It may fail even when calm, since the service may be stopped or restarting."""
        text = "".join(f"{number}\n" for number in range(20_000))
        echo = self.rig.run("exec", "-p", "churn", name, "--", "cat", given=text)
        self.acknowledged += echo.returncode == 0
        if echo.returncode == 0 and echo.stdout != text:
            raise Broken(f"exec in {name} gave back {len(echo.stdout)} of {len(text)} characters, or others, and exited 0")

    def toggle(self, _: str) -> None:
        up = self.brief.possible != {True}
        self.brief.note(up, self.said(*(["up", "--no-wait"] if up else ["down"]), "-f", self.manifest("brief")))

    def unkept(self, instances: list[Instance]) -> str:
        """The first promise that the services do not bear out; empty if they bear out all."""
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
                seen = self.rig.run("exec", "-p", "churn", name, "--", "sh", "-c", script)
                allowed = {f"{version} {key}\n" for version in self.versions[name].possible for key in self.secret.possible}
                if seen.stdout not in allowed:
                    return f"{name} has the version and secret {seen.stdout!r} {seen.stderr}, and should have one of {allowed}"
        return ""
