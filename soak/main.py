"""Runs services under random commands and faults, then checks that Reeve recovers. See docs/internals/testing.md."""

import argparse
import json
import os
import random
import resource
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from checks import Footprint, count_lines, expect_no_crash, expect_one_vmm_each, steady_runs
from harness import ROOT, InvariantViolation, Harness, descendants, eventually, fork_under_subreaper, run_on_host, kill, parent
from workload import Workload

KILLS_BETWEEN_CHECKS = 25
COMMANDS_PER_FAULT = 30
ORIGINAL_NETNS_FD = 9  # the descriptor that scripts/soak opens


class Soak:
    def __init__(self, harness: Harness, options: argparse.Namespace) -> None:
        self.harness = harness
        self.options = options
        self.rng = random.Random(options.seed)
        self.workload = Workload(harness, options.runtimes.split(","), random.Random(options.seed + 1))
        self.faults: Counter[str] = Counter()
        self.full: list[tuple[float, float]] = []

    def kill_agent(self) -> None:
        """Kills it during a command or the work that follows, which is sometimes the next agent's start.

        Usually the keeper starts the next agent. If the keeper is killed too, a command starts it through a shim.
        """
        if self.rng.random() < 0.8:
            self.harness.instances()
        with ThreadPoolExecutor(1) as pool:
            command = pool.submit(self.workload.command)
            time.sleep(self.rng.choice([0.03, 0.1, 0.3, 1.0]) * self.rng.random())
            if self.rng.random() < 0.3:
                self.kill_keeper()
            self.faults["agents killed"] += any([kill(pid) for pid in self.harness.agents()])
            command.result()

    def kill_keeper(self) -> None:
        self.faults["keepers killed"] += any([kill(pid) for pid in self.harness.keepers()])

    def kill_shim(self) -> None:
        runs = [instance["pid"] for instance in self.harness.instances() if instance["project"] != "steady" and instance["pid"]]
        if runs and (shim := parent(self.rng.choice(runs))) not in (0, os.getppid()):
            self.faults["shims killed"] += kill(shim)

    def kill_vmm(self) -> None:
        for instance in self.harness.instances():
            if instance["project"] != "steady" and instance["microvm"] and instance["microvm"]["vmm_pid"]:
                self.faults["VMMs killed"] += kill(instance["microvm"]["vmm_pid"])

    def fill_disk(self, keep_agent: bool = False) -> None:
        began = time.time()
        self.harness.fill_disk()
        for _ in range(3):
            self.rng.choice([self.workload.command, self.workload.command, self.kill_shim] + [self.kill_agent] * (not keep_agent))()
        self.harness.empty_disk()
        self.full.append((began, time.time()))
        self.faults["full disks"] += 1

    def exhaust_descriptors(self, keep_agent: bool = False) -> None:
        """With a few descriptors left, a command is accepted and fails part-way. With none, the agent cannot accept it.

        A mutating command replaces an unresponsive agent, so an agent that must survive gets only a query.
        """
        self.harness.instances()
        for agent in self.harness.agents():
            with suppress(ProcessLookupError, FileNotFoundError), ThreadPoolExecutor(1) as pool:
                usual = resource.prlimit(agent, resource.RLIMIT_NOFILE)
                scarce = len(os.listdir(f"/proc/{agent}/fd")) + self.rng.randrange(5)
                resource.prlimit(agent, resource.RLIMIT_NOFILE, (scarce, usual[1]))
                self.faults["shortages of descriptors"] += 1
                command = pool.submit(self.workload.query if keep_agent else self.workload.command)
                time.sleep(1)
                resource.prlimit(agent, resource.RLIMIT_NOFILE, usual)
                command.result()

    def recover_and_check(self, steady: dict[str, tuple[int, int]]) -> None:
        self.harness.run_checked("agent", "start")
        eventually(lambda: self.workload.find_violation(self.harness.instances()))
        expect_no_crash(self.harness)
        eventually(lambda: "" if len(keepers := self.harness.keepers()) == 1 else f"the keepers are {keepers}")
        if (now := steady_runs(self.harness.instances())) != steady:
            raise InvariantViolation(f"steady services had the PIDs and restarts {steady}, and now have {now}")
        if (self.workload.locks / "doubled").exists():
            raise InvariantViolation(f"two copies ran of {(self.workload.locks / 'doubled').read_text().split()}")

    def inject_faults(self, steady: dict[str, tuple[int, int]]) -> None:
        others: list[Callable[[], None]] = [self.kill_keeper, self.kill_shim, self.kill_vmm, self.fill_disk, self.exhaust_descriptors]
        for fault in others:
            fault()
        while self.faults["agents killed"] < self.options.kills:
            goal = min(self.options.kills, self.faults["agents killed"] + KILLS_BETWEEN_CHECKS)
            while self.faults["agents killed"] < goal:
                self.rng.choice([self.kill_agent] * 10 + [self.workload.command] * 6 + others)()
                expect_one_vmm_each()
            self.recover_and_check(steady)
            print(f"checks passed after {dict(self.faults)}", flush=True)

    def footprint_after_commands(self, steady: dict[str, tuple[int, int]]) -> Footprint:
        """Injects faults that the agent survives, runs commands that must succeed, then measures with a fixed set of services up."""
        for _ in range(1 + self.options.calm // COMMANDS_PER_FAULT):
            self.kill_shim()
            self.kill_vmm()
            self.exhaust_descriptors(keep_agent=True)
            self.fill_disk(keep_agent=True)
        self.recover_and_check(steady)
        self.workload.calm = True
        for _ in range(self.options.calm):
            self.workload.command()
        self.workload.calm = False
        self.harness.run_checked("down", "-f", self.workload.manifest("brief"))
        self.workload.brief.record(False, True)
        for name in self.workload.churned:
            self.workload.start(name)
        self.recover_and_check(steady)
        return Footprint.of(self.harness.agents()[0])

    def run(self) -> None:
        baseline = self.harness.host_resources()
        self.workload.begin()
        steady = steady_runs(self.harness.instances())
        self.inject_faults(steady)

        agent = self.harness.agents()[0]
        warm = self.footprint_after_commands(steady)
        later = self.footprint_after_commands(steady)
        if self.harness.agents() != [agent]:
            raise InvariantViolation("the agent was replaced, though nobody killed it")
        # A pool's idle threads may take a minute to exit.
        eventually(lambda: f"the agent grew from {warm} to {now}" if (now := Footprint.of(agent)).exceeds(warm) else "")
        lines = {name: count_lines(self.harness, name, self.full) for name in steady}

        cgroups = json.loads(self.harness.run_checked("agent", "status", "--json"))["agent"]["cgroups"]
        for project in ("churn", "steady"):
            self.harness.run_checked("down", "-p", project)
        eventually(lambda: f"left behind: {left}" if (left := self.harness.host_resources() - baseline) else "")
        self.harness.run_checked("agent", "stop")
        eventually(lambda: f"processes left behind: {left}" if (left := descendants()) else "")
        if not cgroups:
            print("the agent had no cgroups here, so cgroup leaks and duplicate VMMs were not checked")
        elif left := [directory for directory, _, _ in os.walk("/sys/fs/cgroup") if Path(directory).name == Path(cgroups).name]:
            raise InvariantViolation(f"left behind: {left}")
        print(f"{self.workload.acknowledged} of {self.workload.changes} commands acknowledged; lines in order: {lines}")
        print(f"the agent went from {warm} to {later}")
        print("all checks passed")


def prepare_home(harness: Harness, options: argparse.Namespace) -> None:
    (harness.home / "etc").mkdir(parents=True)
    if options.kernel:
        kernel = {"vmm": "emulation", "kernel": f"{options.kernel}/vmlinux", "modules": f"{options.kernel}/modules"}
        (harness.home / "etc/agent.yaml").write_text(json.dumps({"microvm": kernel}))
    elif "microvm" in options.runtimes:
        # Downloads the kernel from the original network namespace. `doctor` keeps it only if the state directory exists.
        (harness.home / "state").mkdir(mode=0o700)
        run_on_host("nsenter", f"--net=/proc/{os.getpid()}/fd/{ORIGINAL_NETNS_FD}", "env", f"REEVE_HOME={harness.home}", "REEVE_SYSTEMD=no", ROOT / "reeve", "doctor")
    if options.runtimes != "process":
        images = Path(options.images or harness.directory)
        if not options.images:
            run_on_host(ROOT / "scripts/test-images", images / "layout")
            run_on_host("skopeo", "copy", "-q", f"oci:{images}/layout:box", f"docker-archive:{images}/box.tar:box:latest")
        harness.run_checked("image", "load", str(images / "box.tar"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="selects the commands and faults")
    parser.add_argument("--kills", type=int, default=1000, help="how many times to kill the agent")
    parser.add_argument("--calm", type=int, default=300, help="commands before each measurement of the agent's size")
    parser.add_argument("--runtimes", default="process,container,microvm")
    parser.add_argument("--images", help="a directory that contains box.tar, to avoid building it")
    parser.add_argument("--kernel", help="a directory that contains vmlinux and modules, for emulated guests")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    fork_under_subreaper()

    directory = Path(tempfile.mkdtemp(prefix="reeve-soak-"))
    directory.chmod(0o755)
    harness = Harness(directory)
    try:
        prepare_home(harness, options)
        Soak(harness, options).run()
    except InvariantViolation as violation:
        harness.empty_disk()
        (directory / "events").write_text(harness.run("events", "--all", "--tail", "all").stdout)
        print(f"BROKEN: {violation}\nIts events are in {directory}/events, and its home in {directory}/disk.ext4.", file=sys.stderr)
        return 1
    finally:
        harness.empty_disk()
        harness.run("agent", "stop", "--stop-services")
        for pid in descendants():
            kill(pid)
        run_on_host("umount", "--lazy", harness.disk)
    shutil.rmtree(directory)
    return 0


if __name__ == "__main__":
    sys.exit(main())
