package dev.reeve.cli;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.LocalAddresses;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "server",
        description = "Manage the server, which hands out specs and runs a fleet.",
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
final class ServerCommand extends ParentCommand {
    static String describe(String state, ServerControl.Status status) {
        return "Server: " + state + " (PID " + status.pid() + ", port " + status.port() + ")"
                + (status.healthy() ? "" : " but not healthy: " + status.reason());
    }

    @Command(
            name = "init",
            description =
                    "Create this host's directories, authority, certificate and signing key, if they are missing.")
    static final class Init extends ReportingCommand {
        private record Initialized(boolean created, String authority, String fingerprint, String specs) {}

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
            String authority = credentials.authorityFile().toString();
            Initialized result = new Initialized(created, authority, credentials.fingerprint(), specs.toString());
            String text = String.join(
                    "\n",
                    created ? "Server: initialised" : "Server: already initialised",
                    "  authority  " + authority,
                    "  sha256     " + result.fingerprint(),
                    "  specs      " + specs);
            return report(context, result, text);
        }
    }

    @Command(
            name = "start",
            description = "Start the server in the background, unless a healthy one runs on that port.")
    static final class Start extends ReportingCommand {
        @Mixin
        ServerOptions.ForStart server = new ServerOptions.ForStart();

        @Option(names = "--log", order = 3, paramLabel = "PATH", description = "Log here instead of server-PORT.log.")
        @Nullable
        String log;

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            server.useDatabase(context);
            ServerControl control = new ServerControl(server.of(context, server.bind, log, true));
            DaemonControl.Started started = control.start();
            Console console = context.console();
            started.replaced()
                    .ifPresent(pid -> console.note(
                            "Replaced the server (PID " + pid + "), which was from another build or did not answer."));
            if (started.alreadyRunning() && (log != null || server.bind != null)) {
                console.warn("The running server keeps its address and its log. To change them, stop it first.");
            }
            ServerControl.Status status = control.describe(started.daemon());
            return report(context, status, describe(started.state(), status));
        }
    }

    @Command(name = "stop", description = "Stop the server. Kills it if it has not exited after 5 s.")
    static final class Stop extends ReportingCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            AgentCommand.StopReport result =
                    new AgentCommand.StopReport(server.control(context).stop());
            report(context, result, "Server: " + result.describe());
            if (!result.stopped()) {
                ServerOptions.noteRunningServers(context);
            }
            return 0;
        }
    }

    @Command(
            name = "status",
            description =
                    "Check the server. Exits 0 if it is healthy, 1 if it is not running, 2 if it does not answer or cannot use its store.")
    static final class Status extends ReportingCommand {
        @Mixin
        ServerOptions server = new ServerOptions();

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            ServerControl.Status status = server.control(context).status();
            Duration uptime = Duration.ofSeconds(requireNonNullElse(status.uptimeSeconds(), 0L));
            String details = "\n  uptime  " + Durations.formatRounded(uptime) + "\n  specs   " + status.specs();
            report(context, status, status.running() ? describe("running", status) + details : "Server: not running");
            if (!status.running()) {
                ServerOptions.noteRunningServers(context);
            }
            return context.console().failUnlessHealthy("server", status.running(), status.reason());
        }
    }

    @Command(name = "rotate-key", description = "Sign tokens with a new key, and invalidate the existing tokens.")
    static final class RotateKey extends ExecutableCommand {
        @Option(names = "--grace", paramLabel = "DURATION", description = "Accept the old tokens for this long.")
        String grace = "0";

        @Override
        int run(CommandEnvironment context) throws IOException, InterruptedException {
            Duration span = Values.parseNamed("--grace", grace, Durations::parse);
            String id = ServerKeyStore.of(context.home()).require().keys().rotate(span);
            String validity = span.isZero() ? "no longer valid" : "valid for at most " + Durations.format(span);
            context.console().result("Tokens are now signed with the key " + id + ". Older ones are " + validity + ".");
            return 0;
        }
    }

    /** Prints this host's addresses for `reeve site`, starting with the source address for reaching HOST. */
    @Command(name = "addresses", hidden = true)
    static final class Addresses extends ExecutableCommand {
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
