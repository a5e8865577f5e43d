package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.cli.remote.RemoteFleet;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.host.loader.ManifestLoader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that a command may use. */
final class CommandEnvironment {
    private final CommandContext caller;
    private final Console console;
    private final @Nullable RequestHandler agent;

    CommandEnvironment(CommandContext caller, Console console, @Nullable RequestHandler agent) {
        this.caller = caller;
        this.console = console;
        this.agent = agent;
    }

    CommandContext caller() {
        return caller;
    }

    Console console() {
        return console;
    }

    ReeveHome home() {
        return ReeveHome.of(caller.environment(), caller.directory(), CurrentProcess.uid());
    }

    /** For reading a manifest. The home is not needed unless that uses the catalogue. */
    LocalHost host() {
        return new LocalHost(() -> home().catalog(), !isFleet());
    }

    ManifestLoader manifests() {
        return new ManifestLoader(host(), agent != null && !isFleet());
    }

    boolean isFleet() {
        return agent instanceof RemoteFleet;
    }

    /** For a command that runs in a process of its own. */
    CommandEnvironment withOwnKeyboard() {
        return new CommandEnvironment(ProcessInput.givenTo(caller), console, agent);
    }

    CommandEnvironment withAgent(RequestHandler there) {
        return new CommandEnvironment(caller, console, there);
    }

    /** A table's row, with this as its second cell if the command has gone to a fleet. */
    <T extends @Nullable Object> List<T> withNodeColumn(List<T> row, T node) {
        List<T> cells = new ArrayList<>(row);
        if (isFleet()) {
            cells.add(1, node);
        }
        return cells;
    }

    /** Only for a command that says that it needs one. */
    RequestHandler agent() {
        return requireNonNull(agent);
    }

    /** For a command that needs none, but can use one. */
    Optional<RequestHandler> agentIfAny() {
        return Optional.ofNullable(agent);
    }

    /** A file that the caller names. Opened in the agent, a path to a stream would lead to the agent's own. */
    Path callerFile(String name) {
        Path file = caller.directory().resolve(name);
        if (Stream.of("/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd", "/proc")
                .anyMatch(file.normalize()::startsWith)) {
            throw new InvalidValueException(name + " is not a file on disk. For a stream, use -.");
        }
        try {
            return MountGuard.check(file);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Empty for {@code -}, which is standard input. */
    Optional<Path> inputFile(String name) {
        if (name.equals("-") && caller.keyboard().isTerminal()) {
            throw new InvalidValueException("Name a file, or give one on standard input.");
        }
        return name.equals("-") ? Optional.empty() : Optional.of(callerFile(name));
    }

    /** The caller's time zone. */
    ZoneId zone() {
        try {
            ZoneId zone = ZoneId.of(caller.environment().getOrDefault("TZ", "").replaceFirst("^:", ""));
            // The C library counts such hours westwards, and Java eastwards.
            return zone.getId().matches("(UTC|GMT)[+-].*") && zone.normalized() instanceof ZoneOffset offset
                    ? ZoneOffset.ofTotalSeconds(-offset.getTotalSeconds())
                    : zone;
        } catch (DateTimeException unsetOrUnknown) {
            return ZoneId.systemDefault();
        }
    }
}
