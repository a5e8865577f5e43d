package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads a {@code process-compose.yaml}. */
final class ProcessCompose {
    private static final Map<String, String> LEFT_OUT = Map.of(
            "log_location log_level log_length log_configuration log_format",
            SupervisordProgram.LOGS,
            "is_strict is_tui_disabled mcp_server",
            "It configures process-compose itself.",
            "env_cmds",
            "Reeve does not set variables from commands. Set these in your shell before `reeve up`.");
    private static final List<String> CONDITIONS = List.of(
            "process_completed",
            "process_completed_successfully",
            "process_healthy",
            "process_started",
            "process_log_ready");

    private final ManifestDraft draft;
    private final Path file;
    private final Path directory;
    private final Map<String, List<ServiceDraft>> services = new LinkedHashMap<>();

    ProcessCompose(ManifestDraft draft, Path file) {
        this.draft = draft;
        this.file = file;
        this.directory = requireNonNull(file.getParent());
    }

    void read(SourceFile source) {
        ProcessComposeFiles files = new ProcessComposeFiles(draft);
        Map<String, String> dotEnv = ProcessComposeProcess.variablesIn(draft, directory.resolve(".env"));
        Map<String, String> variables = new HashMap<>(draft.context().environment());
        variables.putAll(dotEnv);
        files.project(file, source)
                .map(project -> SourceSection.of("", project, draft, (_, value) -> value.text(), variables))
                .ifPresent(project -> read(project, files, dotEnv.keySet()));
        SourcePosition top = new SourcePosition(source, 1, 1);
        draft.changed(top, "environment", ImportResult.ENVIRONMENT);
        if (!dotEnv.isEmpty() && source.text().contains("${")) {
            String reason = draft.path(directory, ".").equals(".")
                    ? "For ${NAME}, your shell now wins over .env."
                    : "For ${NAME}, Reeve reads the .env beside the manifest. Name this one with --env-file.";
            draft.changed(top, ".env", reason);
        }
    }

    private void read(SourceSection top, ProcessComposeFiles files, Set<String> dotEnv) {
        top.text("name").filter(name -> name.matches("(?s).*[A-Za-z0-9].*")).ifPresent(draft::nameProject);
        ProcessComposeProcess.Shared shared = new ProcessComposeProcess.Shared(
                directory,
                new ProcessComposeShell(top.keys("shell")),
                ProcessComposeProcess.environment(top),
                ProcessComposeProcess.vars(top),
                dotEnv,
                top.keys("env_cmds").names());
        SourceSection all = top.keys("processes");
        Map<String, SourceSection> processes = new LinkedHashMap<>();
        for (String name : all.names()) {
            SourceSection process = all.keys(name);
            if (process.has("command") || process.has("entrypoint")) {
                List<ServiceDraft> copies = new ProcessComposeProcess(
                                draft, process, shared, files.directoryOf(name).orElse(directory))
                        .copies(name);
                List<ServiceDraft> added = draft.add(name, all.position(name), copies);
                List<String> replicas = ProcessComposeProcess.replicaNames(name, copies.size());
                for (int number = 0; number < replicas.size(); number++) {
                    services.putIfAbsent(replicas.get(number), List.of(added.get(number % added.size())));
                }
                services.put(name, added);
                processes.put(name, process);
            } else {
                draft.leftOut(all.position(name), "processes." + name, "It has no command.");
                services.put(name, List.of());
            }
        }
        processes.forEach((name, process) -> {
            dependencies(process.keys("depends_on"), requireNonNull(services.get(name)));
            process.reportUnread();
        });
        if (!top.value("ordered_shutdown", Values::bool).orElse(true)) {
            top.changed("ordered_shutdown", "Reeve always stops a service before those that it depends on.");
        }
        top.leftOut(LEFT_OUT);
        List.of("version", "disable_env_expansion", "extends").forEach(top::has);
        top.reportUnread();
    }

    private void dependencies(SourceSection all, List<ServiceDraft> dependents) {
        for (String name : all.names()) {
            SourceSection options = all.keys(name);
            String condition = options.value("condition", text -> Values.keyword(text, CONDITIONS))
                    .orElse("process_completed");
            options.reportUnread();
            List<ServiceDraft> needed = services.get(name);
            if (needed == null) {
                all.error(name, Spelling.noSuch("process", name, services.keySet()));
                continue;
            }
            for (ServiceDraft dependency : needed) {
                Dependency.Condition kept = condition(condition, dependency, options);
                // process-compose does not wait for a disabled process, and process_completed is met by a failure too.
                boolean required =
                        !condition.equals("process_completed") && !dependency.has(ServiceDraft.ServiceKey.PROFILES);
                dependents.forEach(dependent -> dependent.dependOn(dependency, kept, required));
            }
        }
    }

    private static Dependency.Condition condition(String condition, ServiceDraft dependency, SourceSection options) {
        boolean probed = dependency.has(ServiceDraft.ServiceKey.HEALTHCHECK);
        if (condition.equals("process_started")) {
            return Dependency.Condition.SERVICE_STARTED;
        }
        if (condition.equals("process_healthy") && probed) {
            return Dependency.Condition.SERVICE_HEALTHY;
        }
        if (condition.startsWith("process_completed") && !dependency.restartsAlways()) {
            return Dependency.Condition.SERVICE_COMPLETED_SUCCESSFULLY;
        }
        String cause = switch (condition) {
            case "process_healthy" -> dependency.name() + " has no probe";
            case "process_log_ready" -> "Reeve cannot wait for a line of output";
            default -> dependency.name() + " always restarts and never completes";
        };
        options.changed("condition", cause + ", so this waits only until it is " + (probed ? "healthy." : "launched."));
        return Dependency.Condition.SERVICE_READY;
    }
}
