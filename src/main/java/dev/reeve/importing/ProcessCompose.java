package dev.reeve.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.SourceFile;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** Reads a {@code process-compose.yaml}. */
final class ProcessCompose {
    private static final Map<String, String> LEFT_OUT = Map.of(
            "log_location log_level log_length log_configuration log_format",
            SupervisordProgram.LOGS,
            "is_strict is_tui_disabled mcp_server",
            "It is about process-compose itself.",
            "env_cmds",
            "Reeve runs no command to make a variable. Set these in your shell before `reeve up`.");
    private static final List<String> CONDITIONS = List.of(
            "process_completed",
            "process_completed_successfully",
            "process_healthy",
            "process_started",
            "process_log_ready");

    private final Draft draft;
    private final Path file;
    private final Path folder;
    private final Map<String, List<Service>> services = new LinkedHashMap<>();

    ProcessCompose(Draft draft, Path file) {
        this.draft = draft;
        this.file = file;
        this.folder = requireNonNull(file.getParent());
    }

    void read(SourceFile source) {
        ProcessComposeFiles files = new ProcessComposeFiles(draft);
        Map<String, String> dotEnv = ProcessComposeProcess.variablesIn(draft, folder.resolve(".env"));
        Map<String, String> variables = new HashMap<>(draft.origin().environment());
        variables.putAll(dotEnv);
        files.project(file, source)
                .ifPresent(project -> read(
                        new Keys("", project, draft, (_, value) -> value.text(), variables), files, dotEnv.keySet()));
        Position top = new Position(source, 1, 1);
        draft.changed(top, "environment", Import.ENVIRONMENT);
        if (!dotEnv.isEmpty() && source.text().contains("${")) {
            draft.changed(
                    top,
                    ".env",
                    draft.path(folder, ".").equals(".")
                            ? "For ${NAME}, your shell now wins over .env."
                            : "For ${NAME}, Reeve reads the .env beside the manifest. Name this one with --env-file.");
        }
    }

    private void read(Keys top, ProcessComposeFiles files, Set<String> dotEnv) {
        top.text("name").filter(name -> name.matches("(?s).*[A-Za-z0-9].*")).ifPresent(draft::nameProject);
        ProcessComposeProcess.Shared shared = new ProcessComposeProcess.Shared(
                folder,
                new Shell(top.keys("shell")),
                ProcessComposeProcess.environment(top),
                ProcessComposeProcess.vars(top),
                dotEnv,
                top.keys("env_cmds").names());
        Keys all = top.keys("processes");
        Map<String, Keys> processes = new LinkedHashMap<>();
        for (String name : all.names()) {
            Keys process = all.keys(name);
            if (process.has("command") || process.has("entrypoint")) {
                List<Service> copies = new ProcessComposeProcess(
                                draft, process, shared, files.folderOf(name).orElse(folder))
                        .copies(name);
                List<Service> added = draft.add(name, all.position(name), copies);
                List<String> replicas = ProcessComposeProcess.replicaNames(name, copies.size());
                IntStream.range(0, replicas.size())
                        .forEach(number ->
                                services.putIfAbsent(replicas.get(number), List.of(added.get(number % added.size()))));
                services.put(name, added);
                processes.put(name, process);
            } else {
                draft.leftOut(all.position(name), "processes." + name, "It has no command.");
                services.put(name, List.of());
            }
        }
        processes.forEach((name, process) -> {
            dependencies(process.keys("depends_on"), requireNonNull(services.get(name)));
            process.listUnread();
        });
        if (!top.value("ordered_shutdown", Values::bool).orElse(true)) {
            top.changed("ordered_shutdown", "Reeve always stops a service before those that it depends on.");
        }
        top.leftOut(LEFT_OUT);
        List.of("version", "disable_env_expansion", "extends").forEach(top::has);
        top.listUnread();
    }

    private void dependencies(Keys all, List<Service> dependents) {
        for (String name : all.names()) {
            Keys options = all.keys(name);
            String condition = options.value("condition", text -> Values.keyword(text, CONDITIONS))
                    .orElse("process_completed");
            options.listUnread();
            List<Service> needed = services.get(name);
            if (needed == null) {
                all.error(
                        name,
                        "There is no process " + Values.quote(name) + "." + Spelling.hint(name, services.keySet()));
                continue;
            }
            for (Service dependency : needed) {
                Dependency.Condition kept = condition(condition, dependency, options);
                // process-compose does not wait for a disabled process, and process_completed is met by a failure too.
                boolean required = !condition.equals("process_completed") && !dependency.has(Service.Key.PROFILES);
                dependents.forEach(dependent -> dependent.dependOn(dependency, kept, required));
            }
        }
    }

    private static Dependency.Condition condition(String condition, Service dependency, Keys options) {
        boolean probed = dependency.has(Service.Key.HEALTHCHECK);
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
