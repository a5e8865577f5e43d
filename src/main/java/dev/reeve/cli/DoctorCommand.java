package dev.reeve.cli;

import dev.reeve.agent.preflight.Doctor;
import dev.reeve.agent.recovery.StateCheck;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.Diagnosis.Verdict;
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
            "Test which features work on this machine, and say how to fix the others.",
            "Exits 1 only if Reeve cannot work here at all. Needs no agent, but uses one if it is running."
        },
        footer = "%nExample:%n  reeve doctor --json")
@Requires(Requirement.NOTHING)
final class DoctorCommand extends ReportingCommand {
    @Option(names = "--quick", description = "Skip the microVM test, which downloads a kernel the first time.")
    boolean quick;

    @Option(
            names = "--apparmor-profile",
            paramLabel = "container|userns",
            description =
                    "Only print an AppArmor profile for root to load: for containers, or to allow user namespaces.")
    @Nullable
    String profile;

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        if (profile != null) {
            AppArmorProfile chosen = Values.parseNamed(
                    "--apparmor-profile", profile, text -> Values.keyword(text, AppArmorProfile.class));
            BuildDirectory build =
                    new BuildDirectory(BuildDirectory.current().folder().toRealPath());
            context.console().result(chosen.source(build).stripTrailing());
            return 0;
        }
        List<Diagnosis> found = new ArrayList<>();
        AgentSettings settings = settings(context, found);
        if (context.handler() == null) {
            found.add(new StateCheck(context.home()).diagnose());
            found.addAll(Doctor.examine(new LocalHostChecks(context, settings).checks(), quick));
        } else {
            found.addAll(context.send(new AgentRequest.Diagnose(quick)));
        }
        boolean works = found.stream().noneMatch(diagnosis -> diagnosis.status() == Verdict.BROKEN);
        if (json) {
            context.console().json(Map.of("ok", works, "checks", found));
        } else {
            print(context.console(), found);
        }
        return works ? 0 : context.console().fail(ErrorCode.CHECK_FAILED, "Reeve cannot work on this machine.");
    }

    private static AgentSettings settings(CommandEnvironment context, List<Diagnosis> found)
            throws IOException, InterruptedException {
        Path file = context.home().agentSettings();
        try {
            AgentSettings settings = new AgentControl(context).settings();
            found.add(diagnoseValidSettings(context, file));
            return settings;
        } catch (InvalidManifestException | IOException invalid) {
            String first =
                    String.valueOf(invalid.getMessage()).lines().findFirst().orElse("");
            String fix = "Correct " + file + "; no agent starts until then.";
            found.add(new Diagnosis("settings", Verdict.BROKEN, first, fix));
            return AgentSettings.DEFAULT;
        }
    }

    private static Diagnosis diagnoseValidSettings(CommandEnvironment context, Path file)
            throws IOException, InterruptedException {
        if (!Files.exists(file)) {
            return new Diagnosis("settings", Verdict.OK, "the defaults, since there is no " + file, null);
        }
        if (context.handler() != null) {
            Instant agentStart = Instant.now()
                    .minusSeconds(context.send(new AgentRequest.CheckHealth()).uptimeSeconds());
            if (Files.getLastModifiedTime(file).toInstant().isAfter(agentStart)) {
                String fix = "Run `reeve agent stop` and `reeve agent start`; services keep running.";
                return new Diagnosis("settings", Verdict.MISSING, file + " has changed since the agent read it", fix);
            }
        }
        return new Diagnosis("settings", Verdict.OK, file + " is valid", null);
    }

    private static void print(Console console, List<Diagnosis> found) {
        record Row(String name, Object status, String detail) {}
        List<Row> rows = new ArrayList<>();
        for (Diagnosis diagnosis : found) {
            String colour = switch (diagnosis.status()) {
                case OK -> TextStyle.GREEN;
                case MISSING -> TextStyle.YELLOW;
                case BROKEN -> TextStyle.RED;
            };
            rows.add(new Row(diagnosis.name(), new TextTable.Cell(diagnosis.status(), colour), diagnosis.detail()));
            if (diagnosis.fix() != null) {
                rows.add(new Row("", "", "Fix: " + diagnosis.fix()));
            }
        }
        new TextTable<>(rows)
                .column("CAPABILITY", Row::name)
                .column("STATUS", Row::status)
                .column("DETAIL", Row::detail)
                .print(console);
    }
}
