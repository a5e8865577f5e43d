"""Runs services under random commands and faults, heals, and checks Reeve's promise. docs/internals/testing.md has the method."""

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
from rig import ROOT, Broken, Rig, descendants, eventually, fork_below_reaper, host, kill, parent
from work import Work

KILLS_BETWEEN_CHECKS = 25
COMMANDS_PER_FAULT = 30
FORMER_NETWORK = 9  # the descriptor that scripts/soak opens


class Soak:
    def __init__(self, rig: Rig, options: argparse.Namespace) -> None:
        self.rig = rig
        self.options = options
        self.chance = random.Random(options.seed)
        self.work = Work(rig, options.runtimes.split(","), random.Random(options.seed + 1))
        self.faults: Counter[str] = Counter()
        self.full: list[tuple[float, float]] = []

    def kill_agent(self) -> None:
        """While a command, or what follows from it, is under way. Now and then that is the next agent's start.

        Mostly the keeper starts the next agent. When it is killed too, a command does, through a shim.
        """
        if self.chance.random() < 0.8:
            self.rig.instances()
        with ThreadPoolExecutor(1) as pool:
            command = pool.submit(self.work.command)
            time.sleep(self.chance.choice([0.03, 0.1, 0.3, 1.0]) * self.chance.random())
            if self.chance.random() < 0.3:
                self.kill_keeper()
            self.faults["agents killed"] += any([kill(pid) for pid in self.rig.agents()])
            command.result()

    def kill_keeper(self) -> None:
        self.faults["keepers killed"] += any([kill(pid) for pid in self.rig.keepers()])

    def kill_shim(self) -> None:
        runs = [one["pid"] for one in self.rig.instances() if one["project"] != "steady" and one["pid"]]
        if runs and (shim := parent(self.chance.choice(runs))) not in (0, os.getppid()):
            self.faults["shims killed"] += kill(shim)

    def kill_vmm(self) -> None:
        for one in self.rig.instances():
            if one["project"] != "steady" and one["microvm"] and one["microvm"]["vmm_pid"]:
                self.faults["VMMs killed"] += kill(one["microvm"]["vmm_pid"])

    def fill_disk(self, spares_agent: bool = False) -> None:
        began = time.time()
        self.rig.fill_disk()
        for _ in range(3):
            self.chance.choice([self.work.command, self.work.command, self.kill_shim] + [self.kill_agent] * (not spares_agent))()
        self.rig.empty_disk()
        self.full.append((began, time.time()))
        self.faults["full disks"] += 1

    def starve_of_descriptors(self, spares_agent: bool = False) -> None:
        """With a few to spare, a command gets in and fails half-way. With none, the agent cannot even take it.

        A change replaces an agent that does not answer, so one that is to be spared gets only a question.
        """
        self.rig.instances()
        for agent in self.rig.agents():
            with suppress(ProcessLookupError, FileNotFoundError), ThreadPoolExecutor(1) as pool:
                usual = resource.prlimit(agent, resource.RLIMIT_NOFILE)
                scarce = len(os.listdir(f"/proc/{agent}/fd")) + self.chance.randrange(5)
                resource.prlimit(agent, resource.RLIMIT_NOFILE, (scarce, usual[1]))
                self.faults["shortages of descriptors"] += 1
                command = pool.submit(self.work.ask if spares_agent else self.work.command)
                time.sleep(1)
                resource.prlimit(agent, resource.RLIMIT_NOFILE, usual)
                command.result()

    def heal(self, steady: dict[str, tuple[int, int]]) -> None:
        self.rig.must("agent", "start")
        eventually(lambda: self.work.unkept(self.rig.instances()))
        expect_no_crash(self.rig)
        eventually(lambda: "" if len(keepers := self.rig.keepers()) == 1 else f"the keepers are {keepers}")
        if (now := steady_runs(self.rig.instances())) != steady:
            raise Broken(f"steady services had the PIDs and restarts {steady}, and now have {now}")
        if (self.work.locks / "doubled").exists():
            raise Broken(f"two copies ran of {(self.work.locks / 'doubled').read_text().split()}")

    def shake(self, steady: dict[str, tuple[int, int]]) -> None:
        others: list[Callable[[], None]] = [self.kill_keeper, self.kill_shim, self.kill_vmm, self.fill_disk, self.starve_of_descriptors]
        for fault in others:
            fault()
        while self.faults["agents killed"] < self.options.kills:
            goal = min(self.options.kills, self.faults["agents killed"] + KILLS_BETWEEN_CHECKS)
            while self.faults["agents killed"] < goal:
                self.chance.choice([self.kill_agent] * 10 + [self.work.command] * 6 + others)()
                expect_one_vmm_each()
            self.heal(steady)
            print(f"held after {dict(self.faults)}", flush=True)

    def footprint_after_commands(self, steady: dict[str, tuple[int, int]]) -> Footprint:
        """Always taken with the same services up. First come the faults that an agent outlives, and then commands that must work."""
        for _ in range(1 + self.options.calm // COMMANDS_PER_FAULT):
            self.kill_shim()
            self.kill_vmm()
            self.starve_of_descriptors(spares_agent=True)
            self.fill_disk(spares_agent=True)
        self.heal(steady)
        self.work.calm = True
        for _ in range(self.options.calm):
            self.work.command()
        self.work.calm = False
        self.rig.must("down", "-f", self.work.manifest("brief"))
        self.work.brief.note(False, True)
        for name in self.work.churned:
            self.work.start(name)
        self.heal(steady)
        return Footprint.of(self.rig.agents()[0])

    def run(self) -> None:
        baseline = self.rig.traces()
        self.work.begin()
        steady = steady_runs(self.rig.instances())
        self.shake(steady)

        agent = self.rig.agents()[0]
        warm = self.footprint_after_commands(steady)
        later = self.footprint_after_commands(steady)
        if self.rig.agents() != [agent]:
            raise Broken("the agent was replaced, though nobody killed it")
        # Idle threads of a pool may take a minute to go.
        eventually(lambda: f"the agent grew from {warm} to {now}" if (now := Footprint.of(agent)).outgrows(warm) else "")
        lines = {name: count_lines(self.rig, name, self.full) for name in steady}

        cgroups = json.loads(self.rig.must("agent", "status", "--json"))["agent"]["cgroups"]
        for project in ("churn", "steady"):
            self.rig.must("down", "-p", project)
        eventually(lambda: f"left behind: {left}" if (left := self.rig.traces() - baseline) else "")
        self.rig.must("agent", "stop")
        eventually(lambda: f"processes left behind: {left}" if (left := descendants()) else "")
        if not cgroups:
            print("the agent had no cgroups here, so their leaks and doubled VMMs were not looked for")
        elif left := [folder for folder, _, _ in os.walk("/sys/fs/cgroup") if Path(folder).name == Path(cgroups).name]:
            raise Broken(f"left behind: {left}")
        print(f"{self.work.acknowledged} of {self.work.changes} commands acknowledged; lines in order: {lines}")
        print(f"the agent went from {warm} to {later}")
        print("all held")


def furnish(rig: Rig, options: argparse.Namespace) -> None:
    (rig.home / "etc").mkdir(parents=True)
    if options.kernel:
        kernel = {"vmm": "emulation", "kernel": f"{options.kernel}/vmlinux", "modules": f"{options.kernel}/modules"}
        (rig.home / "etc/agent.yaml").write_text(json.dumps({"microvm": kernel}))
    elif "microvm" in options.runtimes:
        # The kernel is fetched, which needs the network that the soak has left. `doctor` keeps it only in a home with state.
        (rig.home / "state").mkdir(mode=0o700)
        host("nsenter", f"--net=/proc/{os.getpid()}/fd/{FORMER_NETWORK}", "env", f"REEVE_HOME={rig.home}", "REEVE_SYSTEMD=no", ROOT / "reeve", "doctor")
    if options.runtimes != "process":
        images = Path(options.images or rig.folder)
        if not options.images:
            host(ROOT / "scripts/test-images", images / "layout")
            host("skopeo", "copy", "-q", f"oci:{images}/layout:box", f"docker-archive:{images}/box.tar:box:latest")
        rig.must("image", "load", str(images / "box.tar"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="chooses the commands and faults")
    parser.add_argument("--kills", type=int, default=1000, help="how often to kill the agent")
    parser.add_argument("--calm", type=int, default=300, help="commands before each measure of the agent's size")
    parser.add_argument("--runtimes", default="process,container,microvm")
    parser.add_argument("--images", help="a folder that has box.tar, to spare making it")
    parser.add_argument("--kernel", help="a folder that has vmlinux and modules, for emulated guests")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    fork_below_reaper()

    folder = Path(tempfile.mkdtemp(prefix="reeve-soak-"))
    folder.chmod(0o755)
    rig = Rig(folder)
    try:
        furnish(rig, options)
        Soak(rig, options).run()
    except Broken as broken:
        rig.empty_disk()
        (folder / "events").write_text(rig.run("events", "--all", "--tail", "all").stdout)
        print(f"BROKEN: {broken}\nIts events are in {folder}/events, and its home in {folder}/disk.ext4.", file=sys.stderr)
        return 1
    finally:
        rig.empty_disk()
        rig.run("agent", "stop", "--stop-services")
        for pid in descendants():
            kill(pid)
        host("umount", "--lazy", rig.disk)
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
