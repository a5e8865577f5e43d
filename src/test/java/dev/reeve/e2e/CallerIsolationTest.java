package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.testing.TestFiles;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Checks that an agent inherits nothing from the command that starts it, wherever that command runs. */
class CallerIsolationTest extends EndToEnd {
    /** Process settings that any user can undo. */
    private static final String REVERSIBLE_SETTINGS =
            "trap '' INT HUP; umask 027; ulimit -Sn 200 -Ss 4096 -Sf 99999999; cd /tmp;"
                    + " echo 700 >/proc/self/oom_score_adj; export ODD=1 PATH=/odd:/usr/bin:/bin;"
                    + " taskset 1 chrt --batch 0 ionice -c3 setarch -R ";

    /** Adds settings that a process cannot undo once it has inherited them. */
    private static final String IRREVERSIBLE_SETTINGS =
            "ulimit -n 300; " + REVERSIBLE_SETTINGS + "nice -n 7 setpriv --no-new-privs ";

    private static final String DEPLOYER = """
            steady: {command: sleep 600}
            deployer: {command: 'until [ -e go ]; do sleep 0.05; done; rm go; bash deploy; touch deployed; exec sleep 600', mem_limit: 1g}
            """;

    /** Returns every setting that a process inherits, as text. */
    private String inherited(ProcessId process) {
        return box.start("sh", "-ec", """
                        cd /proc/$0; cat limits oom_score_adj personality; readlink cwd; cut -d' ' -f19,41 stat; ionice -p $0
                        grep -E '^(Umask|SigIgn|Cpus_allowed|NoNewPrivs):' status
                        """, Integer.toString(process.pid()))
                .exits(0)
                .out();
    }

    private String cgroupAndEnvironment(ProcessId process) {
        Path proc = Path.of("/proc/" + process.pid());
        return TestFiles.read(proc.resolve("cgroup")) + TestFiles.read(proc.resolve("environ"));
    }

    private String fingerprint() {
        box.reeve("restart web");
        return inherited(box.agent()) + cgroupAndEnvironment(box.agent()) + inherited(box.process("web"));
    }

    @AsBothUsers
    void aNewAgentInheritsNothingFromItsCaller() {
        box.up("web: {command: sleep 600}");
        String usual = fingerprint();
        box.reeve("agent stop");

        box.shell(REVERSIBLE_SETTINGS + "\"$0\" agent start");

        assertThat(fingerprint()).isEqualTo(usual);
    }

    @AsBothUsers
    void aRevivedOrUpgradedAgentDoesNotInheritIrreversibleSettings() {
        box.up("web: {command: sleep 600}");
        String usual = fingerprint();

        TestBox.kill(box.agent());
        box.shell("unset REEVE_SYSTEMD; " + IRREVERSIBLE_SETTINGS + "\"$0\" status --all");
        assertThat(fingerprint()).isEqualTo(usual);

        ProcessId agent = box.agent();
        ProcessId keeper = box.keeper().orElseThrow();
        box.launcher = otherBuild();
        box.shell(IRREVERSIBLE_SETTINGS + "\"$0\" agent start");
        assertThat(List.of(agent, keeper)).noneMatch(ProcessId::isAlive);
        assertThat(fingerprint()).isEqualTo(usual);
        assertThat(TestFiles.read(Path.of("/proc/" + box.crashAgent().pid() + "/cmdline")))
                .contains("/other-build/");
    }

    @AsBothUsers
    void aServiceThatRevivesTheAgentDoesNotOwnIt() {
        box.write("deploy", "env -u REEVE_RUN_ID " + reeve(box.launcher) + " status");
        box.up(DEPLOYER);
        String place = cgroupAndEnvironment(box.agent());
        TestBox.kill(box.agent());

        deployAndRestartDeployer(place);
    }

    @AsBothUsers
    void aServiceThatStopsAndStartsTheAgentDoesNotOwnIt() {
        box.write("deploy", reeve(box.launcher) + " agent stop; " + reeve(box.launcher) + " agent start");
        box.up(DEPLOYER);

        deployAndRestartDeployer(cgroupAndEnvironment(box.agent()));
    }

    @AsBothUsers
    void aServiceThatUpgradesTheAgentDoesNotOwnIt() {
        Path other = otherBuild();
        box.write("deploy", reeve(other) + " agent start");
        box.up(DEPLOYER);
        String place = cgroupAndEnvironment(box.agent());
        box.launcher = other;

        deployAndRestartDeployer(place);
    }

    @AsBothUsers
    void anUpgradeFromASessionIsFinishedThoughItEndsTheSession() {
        Path other = otherBuild();
        box.up("web: {command: sleep 600}");
        ProcessId web = box.process("web");
        ProcessId old = box.agent();
        String place = cgroupAndEnvironment(old);

        box.start(box.launcher.toString(), "exec", "web", "sh", "-c", reeve(other) + " agent start")
                .awaitExit();

        ProcessId agent = box.awaitAgentAfter(old);
        assertThat(TestFiles.read(Path.of("/proc/" + agent.pid() + "/cmdline"))).contains("/other-build/");
        assertThat(cgroupAndEnvironment(agent)).isEqualTo(place);
        assertThat(box.process("web")).isEqualTo(web);
    }

    /** Removes the launcher sockets, so that the keeper and the shims behave like the release's, which have none. */
    private void removeLaunchers() {
        box.shell("rm \"$REEVE_HOME\"/state/{agent.keeper.sock,instances/*/launcher}");
    }

    @AsBothUsers
    void withNoLauncherTheOldAgentStartsTheNewKeeper() {
        Path other = otherBuild();
        box.write("deploy", reeve(other) + " agent start");
        box.up(DEPLOYER);
        String place = cgroupAndEnvironment(box.agent());
        removeLaunchers();
        box.launcher = other;

        deployAndRestartDeployer(place);

        assertThat(box.home().resolve("state/upgrade")).doesNotExist();
        eventually(() -> assertThat(box.home().resolve("state/one-offs")).isEmptyDirectory());
    }

    @AsBothUsers
    void aServiceGetsAnErrorIfNothingOutsideItCanStartTheAgent() {
        box.write("deploy", "env -i " + reeve(box.launcher).replace("env ", "PATH=$PATH ") + " status 2>said");
        box.up(DEPLOYER);
        removeLaunchers();
        TestBox.kill(box.agent());

        box.write("go", "");

        eventually(() -> assertThat(box.directory.resolve("deployed")).exists());
        assertThat(box.read("said")).contains("Run `reeve agent start` outside any service");
        box.startReeve("agent status").exits(1);
        assertThat(box.reeve("status").err()).contains("The agent had died");
    }

    private void deployAndRestartDeployer(String place) {
        ProcessId steady = ProcessId.of(steadyPid()).orElseThrow();
        box.write("go", "");
        eventually(() -> assertThat(box.directory.resolve("deployed")).exists());
        ProcessId agent = box.agent();
        ProcessId keeper = box.keeper().orElseThrow();
        assertThat(cgroupAndEnvironment(agent)).isEqualTo(place);
        assertThat(box.process("steady")).isEqualTo(steady);
        box.reeve("restart steady");
        List<ProcessId> others = List.of(agent, keeper, box.shim("steady"), box.process("steady"));
        assertThat(ProcessEntry.descendants(box.shim("deployer").pid()))
                .doesNotContainAnyElementsOf(others.stream().map(ProcessId::pid).toList());

        box.reeve("restart deployer");

        assertThat(others).allMatch(ProcessId::isAlive);
    }

    /** Reads the PID from the run record, because a command would start an agent. */
    private int steadyPid() {
        String record = TestFiles.read(box.home().resolve("state/instances/shop.steady.1/record"));
        return Integer.parseInt(record.replaceFirst("(?s).*? pid=(\\d+).*", "$1"));
    }

    /** Returns the command prefix with which a service runs Reeve in this home. */
    private String reeve(Path launcher) {
        return Stream.of("REEVE_HOME", "REEVE_SANITIZE", "REEVE_JAVA_HOME")
                        .filter(box.environment::containsKey)
                        .map(name -> name + "=" + box.environment.get(name) + " ")
                        .reduce("env ", String::concat)
                + launcher;
    }

    /** Makes a second build. Builds are identified by the name of their directory. */
    private Path otherBuild() {
        box.shell("""
                id=$("$0" --version | sed 's/.*build \\(.*\\))/\\1/')
                mkdir other-build; cd other-build; from=${0%/*}/.build/$id
                ln -s "$from"/* .; rm reeve-client; cp "$from/reeve-client" .
                """);
        return box.directory.resolve("other-build/reeve-client");
    }
}
