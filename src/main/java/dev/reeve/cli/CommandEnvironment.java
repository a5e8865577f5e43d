package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.Request;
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
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a command may use.
 *
 * @param handler the agent or fleet that takes its requests, or null if there is none
 */
record CommandEnvironment(
        CommandContext caller, Console console, @Nullable RequestHandler handler) {
    /** The caller's environment variables. */
    Map<String, String> variables() {
        return caller.environment();
    }

    ReeveHome home() {
        return ReeveHome.of(caller.environment(), caller.directory(), CurrentProcess.uid());
    }

    /** The host for reading a manifest. It needs the home only if the manifest uses the catalog. */
    LocalHost host() {
        return new LocalHost(() -> home().catalog(), !isFleet());
    }

    ManifestLoader manifests() {
        return new ManifestLoader(host(), handler != null && !isFleet());
    }

    boolean isFleet() {
        return handler instanceof RemoteFleet;
    }

    /** For a command that runs in a process of its own. */
    CommandEnvironment withOwnKeyboard() {
        return new CommandEnvironment(ProcessInput.givenTo(caller), console, handler);
    }

    /** Inserts {@code node} as the row's second cell if the command goes to a fleet. */
    <T extends @Nullable Object> List<T> withNodeColumn(List<T> row, T node) {
        List<T> cells = new ArrayList<>(row);
        if (isFleet()) {
            cells.add(1, node);
        }
        return cells;
    }

    /** Only for a command that requires an agent, or has checked {@link #handler}. */
    RequestHandler agent() {
        return requireNonNull(handler);
    }

    <R> R send(Request<R> request) throws IOException, InterruptedException {
        return agent().handle(request);
    }

    <R> R sendWithProgress(Request<R> request) throws IOException, InterruptedException {
        return agent().handle(request, new ProgressView(this));
    }

    /** Resolves the caller's file name. Refuses paths to streams, which in the agent would open the agent's own. */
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
            throw new InvalidValueException("Name a file, or pipe one to standard input.");
        }
        return name.equals("-") ? Optional.empty() : Optional.of(callerFile(name));
    }

    /** The caller's time zone. */
    ZoneId zone() {
        try {
            ZoneId zone = ZoneId.of(caller.environment().getOrDefault("TZ", "").replaceFirst("^:", ""));
            // In the C library UTC+2 is west of Greenwich, and in Java it is east.
            return zone.getId().matches("(UTC|GMT)[+-].*") && zone.normalized() instanceof ZoneOffset offset
                    ? ZoneOffset.ofTotalSeconds(-offset.getTotalSeconds())
                    : zone;
        } catch (DateTimeException unsetOrUnknown) {
            return ZoneId.systemDefault();
        }
    }
}
