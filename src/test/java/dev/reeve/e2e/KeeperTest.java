package dev.reeve.e2e;

import static dev.reeve.e2e.TestBox.eventually;
import static dev.reeve.e2e.TestBox.signal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.daemon.AgentEnvironment;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.Keeper;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.daemon.StartingKeeper;
import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Checks that the keeper restarts the agent without any command, and only when it should. */
class KeeperTest extends EndToEnd {
    private String log() {
        return TestFiles.read(box.home().resolve("log/agent.log"));
    }

    private ProcessId keeper() {
        return box.keeper().orElseThrow();
    }

    private static void awaitEnd(ProcessId process) {
        eventually(() -> assertThat(process.isAlive()).isFalse());
    }

    @AsBothUsers
    void aKilledAgentComesBackAndRestartsWhatHasDiedMeanwhile() {
        box.up("""
                web: {command: 'echo $$$$ >>launches; exec sleep 600', backoff: {initial: 0s}}
                steady: {command: sleep 600}
                """);
        ProcessId steady = box.process("steady");
        ProcessId web = box.process("web");
        ProcessId agent = box.agent();

        signal(agent, "KILL");
        signal(web, "KILL");

        eventually(() -> assertThat(box.read("launches")).hasLineCount(2));
        assertThat(box.process("steady")).isEqualTo(steady);
        assertThat(log()).contains("the agent (PID " + agent.pid() + ") was killed by signal 9");
    }

    @AsBothUsers
    void aKilledKeeperIsReplacedAndTheNewOneRestartsTheAgentButNotAfterAStop() {
        box.reeve("agent start");
        replaceKeeper();
        box.crashAgent();
        replaceKeeper();
        ProcessId keeper = keeper();

        signal(box.agent(), "TERM");

        awaitEnd(keeper);
        eventually(() -> box.startReeve("agent status").exits(1));
    }

    /** Kills the keeper, and waits until the agent logs that it is connected to a new one. */
    private void replaceKeeper() {
        ProcessId old = keeper();
        long before =
                Pattern.compile("keeper had died").matcher(log()).results().count();
        signal(old, "KILL");
        eventually(() -> assertThat(
                        Pattern.compile("keeper had died").matcher(log()).results())
                .hasSize((int) before + 1));
        assertThat(keeper()).isNotEqualTo(old);
    }

    @AsBothUsers
    void itEndsWithEveryKindOfStop() {
        for (String stop : new String[] {"agent stop", "agent stop --stop-services"}) {
            box.reeve("agent start");
            ProcessId keeper = keeper();
            box.reeve(stop);
            assertThat(keeper.isAlive()).isFalse();
            assertThat(box.startReeve("status").exits(1).err()).contains("No agent is running");
        }
        box.reeve("agent start");
        ProcessId keeper = keeper();
        signal(box.agent(), "TERM");
        awaitEnd(keeper);
        eventually(() -> box.startReeve("agent status").exits(1));
    }

    @AsBothUsers
    void itEndsWhenItsHomeIsDeletedAndMakesNoNewOne() {
        box.reeve("agent start");
        ProcessId keeper = keeper();
        ProcessId agent = box.agent();

        box.shell("rm -r \"$REEVE_HOME\"");

        awaitEnd(keeper);
        TestBox.kill(agent);
        assertThat(box.home()).doesNotExist();
    }

    @AsBothUsers
    void anAgentThatCannotStartIsTriedWithBackoffUntilItCanOrIsStopped() {
        box.up("web: {command: sleep 600}");
        ProcessId web = box.process("web");
        ProcessId agent = box.agent();
        String obstruct = "cd \"$REEVE_HOME/run\"; rm agent.sock; mkdir -p agent.sock/full";
        box.shell(obstruct);
        signal(agent, "KILL");
        eventually(() -> assertThat(log()).contains("the next starts in 100 ms", "the next starts in 200 ms"));

        box.shell("mv \"$REEVE_HOME/run/agent.sock\" first");

        agent = box.awaitAgentAfter(agent);
        assertThat(box.process("web")).isEqualTo(web);

        ProcessId keeper = keeper();
        box.shell(obstruct);
        signal(agent, "KILL");
        box.reeve("agent stop");
        assertThat(keeper.isAlive()).isFalse();
        box.shell("mv \"$REEVE_HOME/run/agent.sock\" second");
        assertThat(box.startReeve("status").exits(1).err()).contains("No agent is running");
    }

    /** The test starts the keeper itself, to give it a short ping interval. */
    @Test
    void anAgentThatAnswersNoPingIsKilledAndRestarted() throws IOException, InterruptedException {

        box.up("web: {command: sleep 600}");
        ProcessId web = box.process("web");
        BuildDirectory build = new BuildDirectory(Files.readSymbolicLink(Path.of("/proc/" + keeper().pid() + "/exe"))
                .getParent());
        ReeveHome home = ReeveHome.of(box.environment, box.directory, CurrentProcess.uid());
        Keeper impatient = new Keeper(
                home.daemon("agent"),
                build,
                new AgentEnvironment(home).forFreshStart(box.environment),
                Duration.ofSeconds(3));
        try (StartingKeeper connection = impatient.startHere()) {
            impatient.startAgent(connection, true, true);
        }
        ProcessId stuck = box.agent();

        signal(stuck, "STOP");

        box.awaitAgentAfter(stuck);
        assertThat(stuck.isAlive()).isFalse();
        assertThat(log()).contains("the agent (PID " + stuck.pid() + ") has not answered for 9 s");
        assertThat(box.process("web")).isEqualTo(web);
        box.reeve("agent stop");
    }

    @Test
    void aMistakeInTheSettingsDoesNotKeepACrashedAgentDown() {
        box.writeSettings("exec: {max_sessions: 0}");
        box.up("web: {command: sleep 600}");
        box.writeSettings("exec: {max_sesions: 0}");

        box.crashAgent();

        assertThat(box.reeve("status").err()).contains("last valid settings");
        assertThat(box.startReeve("exec web true").exits(1).err()).contains("max_sessions");
        assertThat(box.startReeve("agent start").exits(2).err()).contains("max_sesions");
    }

    @Test
    void aRestartedAgentBootsNothingThatWasWaitingForABoot() {
        box.up("job: {command: echo ran}");
        box.reeve("agent stop --stop-services");
        box.reeve("up --dry-run");

        box.crashAgent();

        assertThat(box.service("job").get("reason").asString()).isEqualTo("waiting to be booted");
    }

    @AsBothUsers
    void aFrozenKeeperKeepsNoCommandFromStartingAnAgent() {
        box.reeve("agent start");
        ProcessId keeper = keeper();
        ProcessId agent = box.agent();
        signal(keeper, "STOP");
        signal(agent, "KILL");
        awaitEnd(agent);

        assertThat(box.reeve("status --all").err()).contains("The agent had died");

        assertThat(keeper.isAlive()).isFalse();
        box.crashAgent();
    }

    @Test
    void anAgentInTheForegroundHasNoKeeper() {
        TestProcess agent = box.startReeve("agent run");
        eventually(() -> assertThat(agent.err()).contains("listens on"));

        assertThat(box.keeper()).isEmpty();
    }
}
