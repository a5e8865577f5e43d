package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.value.Durations;
import dev.reeve.host.daemon.DaemonControl;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.server.http.ServerControl;
import dev.reeve.server.provisioning.ServedRepositories;
import dev.reeve.server.provisioning.ServedSpecs;
import dev.reeve.server.trust.ServerKeyStore;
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
            ServerCommand.Status.class,
            InstallCommands.InstallServer.class,
            InstallCommands.UninstallServer.class,
            ServerCommand.RotateKey.class,
            FleetStoreCommands.RotateAuthority.class,
            FleetStoreCommands.Backup.class,
            FleetStoreCommands.Restore.class,
            BundleCommands.Export.class,
            BundleCommands.Import.class,
            BundleCommands.Tarball.class,
            ServerCommand.Addresses.class
        },
        footer = """

        Examples:
          reeve server init && reeve server start
          reeve server status --json""")
final class ServerCommand {

    @Mixin
    CommonOptions common = new CommonOptions();

    static String describe(String state, ServerControl.Status sight) {
        return "Server: " + state + " (PID " + sight.pid() + ", port " + sight.port() + ")"
                + (sight.healthy() ? "" : " but not healthy: " + sight.reason());
    }

    @Command(
            name = "init",
            description = "Make this host's directories, authority, certificate and signing key. It replaces none.")
    static final class Init extends StandaloneCommand {
        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ReeveHome home = context.home();
            home.expectOwn();
            ServerKeyStore credentials = ServerKeyStore.of(home);
            Path specs = new ServedSpecs(home).directory();
            for (Path directory : List.of(specs, home.state(), home.run(), home.log())) {
                Directories.createPrivate(directory);
            }
            boolean created =
                    credentials.bootstrap(ServedRepositories.settingsOf(home).names());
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
    static final class Start extends StandaloneCommand {
        @Mixin
        ServerOptions.ForStart server = new ServerOptions.ForStart();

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
        int run(CommandEnvironment context) throws IOException, InterruptedException {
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
            ServerControl.Status sight = control.describe(started.daemon());
            context.console()
                    .result(
                            json
                                    ? Json.write(sight)
                                    : describe(started.alreadyRunning() ? "already running" : "started", sight));
            return 0;
        }
    }

    @Command(name = "stop", description = "Stop the server, by force after 5 s.")
    static final class Stop extends StandaloneCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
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
    static final class Status extends StandaloneCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Option(names = "--json", order = 2, description = "Print JSON.")
        boolean json;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ServerControl.Status sight = server.control(context).status();
            String words = !sight.running()
                    ? "Server: not running"
                    : String.join(
                            "\n",
                            describe("running", sight),
                            "  uptime  "
                                    + Durations.formatRounded(
                                            Duration.ofSeconds(requireNonNullElse(sight.uptimeSeconds(), 0L))),
                            "  specs   " + sight.specs());
            if (json) {
                context.console().json(sight);
            } else {
                context.console().result(words);
            }
            return sight.healthy()
                    ? 0
                    : sight.running()
                            ? context.console()
                                    .fail(ErrorCode.UNHEALTHY, "The server is not healthy: " + sight.reason())
                            : context.console().fail(ErrorCode.NOT_RUNNING, "The server is not running.");
        }
    }

    @Command(
            name = "rotate-key",
            description = "Sign tokens with a new key from now on, and refuse those that there are.")
    static final class RotateKey extends StandaloneCommand {
        @Option(names = "--grace", paramLabel = "DURATION", description = "Accept the old tokens for this long yet.")
        String grace = "0";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Duration span = Durations.parse(grace);
            String id = ServerKeyStore.of(context.home()).require().keys().rotate(span);
            context.console()
                    .result("Tokens are now signed with the key " + id + ". Older ones "
                            + (span.isZero() ? "no longer hold." : "hold for at most " + Durations.format(span) + "."));
            return 0;
        }
    }

    /** For the operator: this host's addresses, first the one from which it would reach another. */
    @Command(name = "addresses", hidden = true)
    static final class Addresses extends StandaloneCommand {
        @Parameters(index = "0", paramLabel = "HOST")
        String other = "";

        @Override
        int run(CommandEnvironment context) throws IOException {
            Stream.concat(LocalAddresses.sourceAddressFor(other).stream(), LocalAddresses.ofHost().stream())
                    .distinct()
                    .forEach(context.console()::result);
            return 0;
        }
    }
}
