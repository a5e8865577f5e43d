package dev.reeve.cli;

import dev.reeve.api.request.AgentRequest;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.host.daemon.DaemonUnit;
import dev.reeve.host.daemon.UnitTemplates;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** The systemd unit of the caller's agent. */
record AgentUnit(CommandEnvironment context) {
    UnitTemplates units() throws IOException {
        return UnitTemplates.of(
                context.home(), BuildDirectory.current(), context.caller().environment());
    }

    Optional<DaemonUnit> installed() throws IOException {
        UnitTemplates units = units();
        return units.areUsable() ? DaemonUnit.find(units, units.agentService(), units::agent) : Optional.empty();
    }

    /**
     * Until it is closed, an agent that the unit starts boots no service. systemd takes no arguments for one start, so
     * this is a file. A start that is due anyway, as at boot, is not held.
     */
    Closeable hold(DaemonUnit unit) throws InterruptedException {
        Path note = holdFile();
        try {
            if (!unit.isDue()) {
                Directories.createPrivate(context.home().sockets());
                Files.writeString(note, CurrentProcess.bootId());
            }
        } catch (IOException full) {
            // Services must be stoppable on a full disk too.
        }
        return () -> Files.deleteIfExists(note);
    }

    /** Whether the command that starts this agent holds it. */
    boolean takeHold() throws IOException {
        try {
            String bootId = Files.readString(holdFile());
            Files.deleteIfExists(holdFile());
            return bootId.equals(CurrentProcess.bootId());
        } catch (NoSuchFileException none) {
            return false;
        }
    }

    private Path holdFile() {
        return context.home().sockets().resolve("agent.held");
    }

    /** An agent in the foreground has something that runs it, which may do so at boot too. */
    void suggestOnce() throws InterruptedException {
        try {
            Path told = context.home().state().resolve("install-suggested");
            if (units().areUsable()
                    && Files.notExists(told)
                    && installed().isEmpty()
                    && context.agent().handle(new AgentRequest.CheckHealth()).detached()) {
                Files.createFile(told);
                context.console()
                        .note("Nothing starts these services after a reboot. `reeve agent install"
                                + (CurrentProcess.uid() == 0 ? "" : " --user") + "` has systemd do that.");
            }
        } catch (IOException toldMeanwhileOrFull) {
            // The services run, which is what the command was for.
        }
    }
}
