package dev.reeve.cli;

import dev.reeve.agent.preflight.Doctor;
import dev.reeve.agent.recovery.StateCheck;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.TextStyle;
import dev.reeve.api.request.AgentRequest;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "doctor",
        description = {
            "Try out what this machine can do for services, and say how to mend what it cannot.",
            "Exits 1 only if Reeve cannot work here at all. Needs no agent, but asks the one that runs."
        },
        footer = "%nExample:%n  reeve doctor --json")
final class DoctorCommand extends ExecutableCommand {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--quick", description = "Boot no microVM, which the first time also fetches its kernel.")
    boolean quick;

    @Option(
            names = "--apparmor-profile",
            paramLabel = "container|userns",
            description = "Only print an AppArmor profile, for root to load: that of containers, or the one that lets"
                    + " this installation make user namespaces.")
    @Nullable
    String profile;

    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if (profile != null) {
            context.console()
                    .result(Values.keyword(profile, AppArmorProfile.class)
                            .source(new BuildDirectory(
                                    BuildDirectory.current().folder().toRealPath()))
                            .stripTrailing());
            return 0;
        }
        List<Diagnosis> found = new ArrayList<>();
        AgentSettings settings = settings(context, found);
        if (context.agentIfAny().isEmpty()) {
            found.add(new StateCheck(context.home()).diagnose());
        }
        found.addAll(
                context.agentIfAny().isPresent()
                        ? context.agent().handle(new AgentRequest.Diagnose(quick))
                        : Doctor.examine(new LocalHostChecks(context, settings).checks(), quick));
        boolean works = found.stream().noneMatch(diagnosis -> diagnosis.status() == Diagnosis.Verdict.BROKEN);
        if (json) {
            context.console().json(Map.of("ok", works, "checks", found));
        } else {
            print(context.console(), found);
        }
        return works
                ? 0
                : context.console().fail(ErrorCode.CHECK_FAILED, "Reeve cannot work on this machine as it is.");
    }

    private static AgentSettings settings(CommandEnvironment context, List<Diagnosis> found)
            throws IOException, InterruptedException {
        Path file = context.home().agentSettings();
        try {
            AgentSettings settings = new AgentControl(context).settings();
            if (context.agentIfAny().isPresent()
                    && Files.exists(file)
                    && Files.getLastModifiedTime(file)
                            .toInstant()
                            .isAfter(Instant.now()
                                    .minusSeconds(context.agent()
                                            .handle(new AgentRequest.CheckHealth())
                                            .uptimeSeconds()))) {
                found.add(new Diagnosis(
                        "settings",
                        Diagnosis.Verdict.MISSING,
                        file + " has changed since the agent read it",
                        "Run `reeve agent stop` and `reeve agent start`; services keep running."));
                return settings;
            }
            found.add(new Diagnosis(
                    "settings",
                    Diagnosis.Verdict.OK,
                    Files.exists(file) ? file + " is valid" : "the defaults, since there is no " + file,
                    null));
            return settings;
        } catch (InvalidManifestException | IOException invalid) {
            String first =
                    String.valueOf(invalid.getMessage()).lines().findFirst().orElse("");
            found.add(new Diagnosis(
                    "settings", Diagnosis.Verdict.BROKEN, first, "Correct " + file + "; no agent starts until then."));
            return AgentSettings.DEFAULT;
        }
    }

    private static void print(Console console, List<Diagnosis> found) {
        TextTable table = new TextTable(List.of("CAPABILITY", "STATUS", "DETAIL"));
        for (Diagnosis diagnosis : found) {
            String colour = switch (diagnosis.status()) {
                case OK -> TextStyle.GREEN;
                case MISSING -> TextStyle.YELLOW;
                case BROKEN -> TextStyle.RED;
            };
            table.add(List.of(
                    diagnosis.name(), new TextTable.Cell(Values.name(diagnosis.status()), colour), diagnosis.detail()));
            if (diagnosis.fix() != null) {
                table.add(List.of("", "", "Fix: " + diagnosis.fix()));
            }
        }
        table.print(console);
    }
}
