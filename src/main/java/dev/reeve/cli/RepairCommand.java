package dev.reeve.cli;

import dev.reeve.agent.recovery.RepairReport;
import dev.reeve.agent.recovery.StateRepair;
import dev.reeve.agent.store.OpenStoreFiles;
import dev.reeve.agent.store.StoreFiles;
import dev.reeve.host.daemon.DaemonStatus;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "repair",
        description = {
            "Restore a missing, damaged or outdated store from its copy, and start the agent.",
            "Services keep running. Those that the restored store does not know are left alone until `up` or `down`."
        },
        footer = """

                Examples:
                  reeve agent repair
                  reeve agent repair --from /backup/agent.db""")
final class RepairCommand extends StandaloneCommand {
    @Option(
            names = "--from",
            paramLabel = "FILE",
            description = "Restore from this copy of agent.db, in place of Reeve's own.")
    @Nullable
    String from;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        ReeveHome home = context.home();
        home.expectOwn();
        AgentControl control = new AgentControl(context);
        StateRepair repair = new StateRepair(home, from == null ? null : context.callerFile(from));
        // First, since an agent that is asked looks at its store, and writes it again if it can.
        DaemonStatus agent = control.status();
        if (!repair.isNeeded()) {
            print(context, new RepairReport(List.of(), null, List.of(), List.of()));
            return 0;
        }
        AgentSettings _ = control.settings(); // a mistake in them must show before a working agent is stopped
        try (OpenStoreFiles open = openFilesOf(agent, new StoreFiles(home.store()))) {
            control.stop(false);
            print(context, repair.run(open));
        }
        String started = AgentCommand.describe(control.start());
        if (!json) {
            context.console().result(started);
        }
        return 0;
    }

    private static OpenStoreFiles openFilesOf(DaemonStatus agent, StoreFiles files) {
        return switch (agent) {
            case DaemonStatus.Healthy healthy -> OpenStoreFiles.of(healthy.pid(), files);
            case DaemonStatus.Unhealthy unhealthy -> OpenStoreFiles.of(unhealthy.pid(), files);
            case DaemonStatus.NotRunning _ -> OpenStoreFiles.NONE;
        };
    }

    private void print(CommandEnvironment context, RepairReport report) {
        Console console = context.console();
        if (json) {
            console.json(report);
            return;
        }
        if (report.faults().isEmpty()) {
            console.result(
                    "Nothing to repair: an agent can start on " + context.home().state() + " as it is.");
        }
        report.faults().forEach(fault -> console.result(fault + "."));
        if (report.store() != null) {
            print(context, report.store());
        }
        report.lost().forEach(loss -> console.result("Not restored: " + loss + "."));
        report.setAside()
                .forEach(directory -> console.result("The old files are in " + directory + " for "
                        + StoreFiles.SET_ASIDE_LIFETIME.toDays() + " days."));
    }

    private static void print(CommandEnvironment context, RepairReport.RestoredStore store) {
        Console console = context.console();
        if (store.written() == null) {
            console.result("Made an empty store.");
        } else {
            console.result("Restored the store from " + store.source() + ", written at "
                    + store.written()
                            .truncatedTo(ChronoUnit.SECONDS)
                            .atZone(context.zone())
                            .toOffsetDateTime()
                    + (store.current() ? ", which has every change." : "."));
        }
        list(console, "services ", store.services(), "");
        list(console, "secrets  ", store.secrets(), "");
        list(console, "stopped  ", store.stopped(), " (not running; `reeve start` starts them)");
        list(
                console,
                "unmanaged",
                store.unmanaged(),
                " (left alone; `reeve up` takes them up, `reeve down` removes them)");
    }

    private static void list(Console console, String label, List<String> names, String advice) {
        if (!names.isEmpty()) {
            console.result("  " + label + "  " + String.join(", ", names) + advice);
        }
    }
}
