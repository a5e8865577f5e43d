package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Caller;
import dev.reeve.api.LocalHost;
import dev.reeve.daemon.Home;
import dev.reeve.linux.Self;
import dev.reeve.manifest.Host;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All that a command may use. */
final class Context {
    private final Caller caller;
    private final Console console;
    private final @Nullable AgentApi agent;

    Context(Caller caller, Console console, @Nullable AgentApi agent) {
        this.caller = caller;
        this.console = console;
        this.agent = agent;
    }

    Caller caller() {
        return caller;
    }

    Console console() {
        return console;
    }

    Home home() {
        return Home.of(caller.environment(), caller.directory(), Self.uid());
    }

    /** For reading a manifest. The home is not needed unless that uses the catalogue. */
    Host host() {
        return new LocalHost(() -> home().catalog());
    }

    /** Only for a command that says that it needs one. */
    AgentApi agent() {
        return requireNonNull(agent);
    }

    /** For a command that needs none, but can use one. */
    Optional<AgentApi> agentIfAny() {
        return Optional.ofNullable(agent);
    }

    /** The caller's time zone. */
    ZoneId zone() {
        try {
            return ZoneId.of(caller.environment().getOrDefault("TZ", "").replaceFirst("^:", ""));
        } catch (DateTimeException unsetOrUnknown) {
            return ZoneId.systemDefault();
        }
    }
}
