package dev.reeve.cli;

import dev.reeve.daemon.Build;
import dev.reeve.daemon.DaemonUnit;
import dev.reeve.daemon.Units;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;

/** The systemd unit of the caller's agent. */
record AgentUnit(Context context) {
    Units units() throws IOException {
        return Units.of(context.home(), Build.current(), context.caller().environment());
    }

    Optional<DaemonUnit> installed() throws IOException {
        Units units = units();
        return units.areUsable() ? DaemonUnit.find(units, units.agentService(), units::agent) : Optional.empty();
    }

    /**
     * Until it is closed, an agent that the unit starts boots no service. systemd takes no arguments for one start, so
     * this is a file. A start that is due anyway, as at boot, is not held.
     */
    Closeable hold(DaemonUnit unit) throws InterruptedException {
        Path note = holdNote();
        try {
            if (!unit.isDue()) {
                Folders.createPrivate(context.home().sockets());
                Files.writeString(note, Self.bootId());
            }
        } catch (IOException full) {
            // Services must be stoppable on a full disk too.
        }
        return () -> Files.deleteIfExists(note);
    }

    /** Whether the command that starts this agent holds it. */
    boolean takeHold() throws IOException {
        try {
            String bootId = Files.readString(holdNote());
            Files.deleteIfExists(holdNote());
            return bootId.equals(Self.bootId());
        } catch (NoSuchFileException none) {
            return false;
        }
    }

    private Path holdNote() {
        return context.home().sockets().resolve("agent.held");
    }

    /** An agent in the foreground has something that runs it, which may do so at boot too. */
    void suggestOnce() throws InterruptedException {
        try {
            Path told = context.home().state().resolve("install-suggested");
            if (units().areUsable()
                    && Files.notExists(told)
                    && installed().isEmpty()
                    && context.agent().info().detached()) {
                Files.createFile(told);
                context.console()
                        .note("Nothing starts these services after a reboot. `reeve agent install"
                                + (Self.uid() == 0 ? "" : " --user") + "` has systemd do that.");
            }
        } catch (IOException toldMeanwhileOrFull) {
            // The services run, which is what the command was for.
        }
    }
}
