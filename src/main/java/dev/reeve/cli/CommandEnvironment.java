package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.CommandContext;
import dev.reeve.api.request.Request;
import dev.reeve.api.request.RequestHandler;
import dev.reeve.api.rest.RestClient;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.value.Values;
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
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Everything that a command may use. {@code handler} is the agent or fleet that takes its requests, if any. */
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
        // `reeve top` runs in its own process, and reaches the agent through a RestClient.
        boolean inAgent = handler != null && !isFleet() && !(handler instanceof RestClient);
        return new ManifestLoader(host(), inAgent);
    }

    boolean isFleet() {
        return handler instanceof RemoteFleet;
    }

    /** For a command that runs in a process of its own. */
    CommandEnvironment withOwnKeyboard() {
        return new CommandEnvironment(ProcessInput.givenTo(caller), console, handler);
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
        boolean piped = name.equals("-");
        Values.rejectIf(piped && caller.keyboard().isTerminal(), "Name a file, or pipe one to standard input.");
        return piped ? Optional.empty() : Optional.of(callerFile(name));
    }

    /** The caller's time zone. */
    ZoneId zone() {
        try {
            ZoneId zone = ZoneId.of(variables().getOrDefault("TZ", "").replaceFirst("^:", ""));
            // In the C library UTC+2 is west of Greenwich, and in Java it is east.
            return zone.getId().matches("(UTC|GMT)[+-].*") && zone.normalized() instanceof ZoneOffset offset
                    ? ZoneOffset.ofTotalSeconds(-offset.getTotalSeconds())
                    : zone;
        } catch (DateTimeException unsetOrUnknown) {
            return ZoneId.systemDefault();
        }
    }
}
