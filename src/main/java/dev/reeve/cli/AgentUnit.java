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
        return UnitTemplates.of(context.home(), BuildDirectory.current(), context.variables());
    }

    Optional<DaemonUnit> installed() throws IOException {
        UnitTemplates units = units();
        return units.areUsable() ? DaemonUnit.find(units, units.agentService(), units::agent) : Optional.empty();
    }

    /**
     * Until the result is closed, an agent that the unit starts does not start services. The flag is a file, because
     * systemd takes no arguments for a single start. A start that is already pending, as at boot, is not held.
     */
    Closeable hold(DaemonUnit unit) throws InterruptedException {
        try {
            if (!unit.isDue()) {
                Directories.createPrivate(context.home().sockets());
                Files.writeString(holdFile(), CurrentProcess.bootId());
            }
        } catch (IOException full) {
            // Services must be stoppable on a full disk too.
        }
        return () -> Files.deleteIfExists(holdFile());
    }

    /** Removes the flag, and returns true if it was set during this boot. */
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

    /** Suggests `agent install`, except for a foreground agent: whatever runs that one may also start it at boot. */
    void suggestOnce() throws InterruptedException {
        try {
            Path marker = context.home().state().resolve("install-suggested");
            if (units().areUsable()
                    && Files.notExists(marker)
                    && installed().isEmpty()
                    && context.send(new AgentRequest.CheckHealth()).detached()) {
                Files.createFile(marker);
                String install = CurrentProcess.uid() == 0 ? "`reeve agent install`" : "`reeve agent install --user`";
                context.console()
                        .note("Nothing starts these services after a reboot. " + install
                                + " sets up systemd to do it.");
            }
        } catch (IOException alreadyMarkedOrDiskFull) {
            // The command succeeded, and the hint is optional.
        }
    }
}
