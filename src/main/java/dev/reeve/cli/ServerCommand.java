package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.daemon.DaemonControl;
import dev.reeve.daemon.Home;
import dev.reeve.json.Json;
import dev.reeve.linux.Addresses;
import dev.reeve.linux.Folders;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.server.Repositories;
import dev.reeve.server.Specs;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.trust.Credentials;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "server",
        description =
                "Set up, start, stop or look at the server, from which machines get their specs and a fleet its work.",
        customSynopsis = "reeve server COMMAND",
        sortOptions = false,
        subcommands = {
            ServerCommand.Init.class,
            ServerCommand.Start.class,
            ServerCommand.Stop.class,
            ServerCommand.Look.class,
            InstallCommands.InstallServer.class,
            InstallCommands.UninstallServer.class,
            ServerCommand.Rotate.class,
            FleetStoreCommands.Rotate.class,
            FleetStoreCommands.Save.class,
            FleetStoreCommands.Restore.class,
            ParcelCommands.Export.class,
            ParcelCommands.Import.class,
            ParcelCommands.Pack.class,
            ServerCommand.Locate.class
        },
        footer = """

        Examples:
          reeve server init && reeve server start
          reeve server status --json""")
final class ServerCommand {
    private static final int NOT_RUNNING = 1;
    private static final int UNHEALTHY = 2;

    @Mixin
    CommonOptions common = new CommonOptions();

    static String describe(String state, ServerControl.Sight sight) {
        return "Server: " + state + " (PID " + sight.pid() + ", port " + sight.port() + ")"
                + (sight.healthy() ? "" : " but not healthy: " + sight.reason());
    }

    @Command(
            name = "init",
            description = "Make this host's folders, authority, certificate and signing key. It replaces none.")
    static final class Init extends OutsideVerb {
        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        int run(Context context) throws IOException, InterruptedException {
            Home home = context.home();
            home.expectOwn();
            Credentials credentials = Credentials.of(home);
            Path specs = new Specs(home).folder();
            for (Path folder : List.of(specs, home.state(), home.run(), home.log())) {
                Folders.createPrivate(folder);
            }
            boolean created =
                    credentials.bootstrap(Repositories.settingsOf(home).names());
            context.console()
                    .result(
                            json
                                    ? Json.write(Map.of(
                                            "created",
                                            created,
                                            "authority",
                                            credentials.authorityFile().toString(),
                                            "fingerprint",
                                            credentials.fingerprint(),
                                            "specs",
                                            specs.toString()))
                                    : String.join(
                                            "\n",
                                            created ? "Server: bootstrapped" : "Server: bootstrapped already",
                                            "  authority  " + credentials.authorityFile(),
                                            "  sha256     " + credentials.fingerprint(),
                                            "  specs      " + specs));
            return 0;
        }
    }

    @Command(
            name = "start",
            description = "Start the server in the background, unless a healthy one runs on that port.")
    static final class Start extends OutsideVerb {
        @Mixin
        ServerOptions.ToListen server = new ServerOptions.ToListen();

        @Option(
                names = "--log",
                order = 3,
                paramLabel = "PATH",
                description = "In place of server-PORT.log among the logs.")
        @Nullable
        String log;

        @Option(names = "--json", order = 4, description = "Print JSON, as `server status` does.")
        boolean json;

        @Override
        int run(Context context) throws IOException, InterruptedException {
            server.useDatabase(context);
            ServerControl control = new ServerControl(server.of(context, log, true));
            DaemonControl.Started started = control.start();
            started.replaced()
                    .ifPresent(pid -> context.console()
                            .note("Replaced the server (PID " + pid
                                    + "), which was of another build or did not answer."));
            if (started.alreadyRunning() && (log != null || server.bind != null)) {
                context.console()
                        .warn(
                                "It keeps the address and the log that it was started with. To change those, stop it first.");
            }
            ServerControl.Sight sight = control.sight(started.daemon());
            context.console()
                    .result(
                            json
                                    ? Json.write(sight)
                                    : describe(started.alreadyRunning() ? "already running" : "started", sight));
            return 0;
        }
    }

    @Command(name = "stop", description = "Stop the server, by force after 5 s.")
    static final class Stop extends OutsideVerb {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(Context context) throws IOException, InterruptedException {
            OptionalInt pid = server.control(context).stop();
            context.console()
                    .result(pid.isPresent() ? "Server: stopped (PID " + pid.getAsInt() + ")" : "Server: not running");
            return 0;
        }
    }

    @Command(
            name = "status",
            description =
                    "Exit 0 if the server is healthy, 1 if it is not running, 2 if it does not answer or cannot use its store.")
    static final class Look extends OutsideVerb {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Option(names = "--json", order = 2, description = "Print JSON.")
        boolean json;

        @Override
        int run(Context context) throws IOException, InterruptedException {
            ServerControl.Sight sight = server.control(context).status();
            String words = !sight.running()
                    ? "Server: not running"
                    : String.join(
                            "\n",
                            describe("running", sight),
                            "  uptime  "
                                    + Durations.roughly(
                                            Duration.ofSeconds(requireNonNullElse(sight.uptimeSeconds(), 0L))),
                            "  specs   " + sight.specs());
            context.console().result(json ? Json.write(sight) : words);
            return sight.healthy() ? 0 : sight.running() ? UNHEALTHY : NOT_RUNNING;
        }
    }

    @Command(
            name = "rotate-key",
            description = "Sign tokens with a new key from now on, and refuse those that there are.")
    static final class Rotate extends OutsideVerb {
        @Option(names = "--grace", paramLabel = "DURATION", description = "Accept the old tokens for this long yet.")
        String grace = "0";

        @Override
        int run(Context context) throws IOException, InterruptedException {
            Duration span = Durations.parse(grace);
            String id = Credentials.of(context.home()).require().keys().rotate(span);
            context.console()
                    .result("Tokens are now signed with the key " + id + ". Older ones "
                            + (span.isZero() ? "no longer hold." : "hold for at most " + Durations.format(span) + "."));
            return 0;
        }
    }

    /** For the operator: this host's addresses, first the one from which it would reach another. */
    @Command(name = "addresses", hidden = true)
    static final class Locate extends OutsideVerb {
        @Parameters(index = "0", paramLabel = "HOST")
        String other = "";

        @Override
        int run(Context context) throws IOException {
            Stream.concat(Addresses.towards(other).stream(), Addresses.ofHost().stream())
                    .distinct()
                    .forEach(context.console()::result);
            return 0;
        }
    }
}
