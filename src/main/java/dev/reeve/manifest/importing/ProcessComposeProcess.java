package dev.reeve.manifest.importing;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Reads one process-compose process. Its {@code working_dir} is relative to {@code base}. */
record ProcessComposeProcess(ManifestDraft draft, SourceSection keys, Shared shared, Path base) {
    private static final String REPLICA = "PC_REPLICA_NUM";
    private static final Map<String, String> LEFT_OUT = Map.of(
            "log_location log_configuration truncate_log disable_ansi_colors",
            SupervisordProgram.LOGS,
            "namespace",
            "Reeve has no namespaces. To start only some services, name them, or give them 'profiles'.",
            "ready_log_line",
            "Reeve cannot wait for a line of output. Give the service a 'healthcheck'.",
            "watch",
            "Reeve watches no files.",
            "monitor_for monitor_silence_threshold",
            "It configures process-compose's terminal interface.",
            "launch_timeout_seconds",
            "It applies to a process that daemonises, which Reeve does not support.");

    /** The project-wide settings. */
    record Shared(
            Path directory,
            ProcessComposeShell shell,
            Map<String, String> environment,
            Map<String, GoTemplate.Value> vars,
            Set<String> dotEnv,
            Set<String> madeByCommands) {}

    static List<String> replicaNames(String name, int count) {
        String pattern = "%s-%0" + Integer.toString(count).length() + "d";
        return count == 1
                ? List.of(name)
                : IntStream.range(0, count)
                        .mapToObj(number -> String.format(Locale.ROOT, pattern, name, number))
                        .toList();
    }

    static Map<String, String> environment(SourceSection keys) {
        Map<String, String> environment = new LinkedHashMap<>();
        for (String item : keys.texts("environment")) {
            String[] parts = item.split("=", 2);
            if (parts.length == 2 && !parts[0].isEmpty() && !parts[0].contains("$")) {
                environment.put(parts[0], parts[1]);
            } else {
                keys.leftOut("environment", Values.quote(item) + " is not NAME=value.");
            }
        }
        return environment;
    }

    static Map<String, GoTemplate.Value> vars(SourceSection keys) {
        SourceSection vars = keys.keys("vars");
        Map<String, GoTemplate.Value> values = new HashMap<>();
        for (String name : vars.names()) {
            if (vars.node(name).orElse(null) instanceof YamlNode.Scalar value) {
                values.put(name, GoTemplate.Value.of(value.text(), value.bare()));
            } else {
                vars.leftOut(name, "Only a single value can be filled in.");
            }
        }
        return values;
    }

    static Map<String, String> variablesIn(ManifestDraft draft, Path envFile) {
        return draft.readIfExists(envFile)
                .map(source -> ForemanEnv.asReeveReads(source, false))
                .orElse(Map.of());
    }

    List<ServiceDraft> copies(String name) {
        int count = keys.number("replicas", 0, ManifestDraft.MAX_COPIES).orElse(1);
        List<String> names = replicaNames(name, Math.max(1, count));
        List<ServiceDraft> copies = IntStream.range(0, names.size())
                .mapToObj(number -> copy(name, new ServiceDraft(names.get(number)), number))
                .toList();
        if (copies.size() > 1
                && copies.getFirst().keys().equals(copies.getLast().keys())) {
            keys.changed("replicas", "Each has REEVE_REPLICA, which counts from 1, instead of " + REPLICA + ".");
        }
        keys.leftOut(LEFT_OUT);
        return copies;
    }

    private ServiceDraft copy(String name, ServiceDraft service, int number) {
        Map<String, GoTemplate.Value> vars = new HashMap<>(shared.vars());
        vars.putAll(vars(keys));
        vars.put(REPLICA, GoTemplate.Value.of(Integer.toString(number), true));
        SourceSection rendered = keys.expandedBy((key, value) -> render(key, value, vars));
        rendered.text("description").ifPresent(text -> service.describe(text.replace("$$", "$")));
        command(service, keys.flag("is_template_disabled") ? keys : rendered);
        String directory = rendered.text("working_dir").orElse(".");
        service.workIn(draft.path(base, directory));
        new ProcessComposeProbe(rendered, service, shared).read(new ProcessComposePolicy(keys, service).read());
        readModes(service);
        Set<String> fromFiles = variables(service, rendered, directory);
        service.defineIfRead(REPLICA, Integer.toString(number));
        service.defineIfRead("PC_PROC_NAME", name);
        service.inheritWhatIsRead(fromFiles);
        return service;
    }

    private String render(String key, YamlNode.Scalar value, Map<String, GoTemplate.Value> vars) {
        try {
            String text = GoTemplate.render(value.text(), vars, choice -> keys.resolveNow(key, choice));
            if (text.contains("<no value>")) {
                draft.changed(
                        value.position(), key, "It names a var that is not set, which reads '<no value>' here too.");
            }
            return text;
        } catch (InvalidValueException unknown) {
            String reason = "Its template is left as it is: " + unknown.getMessage();
            draft.changed(value.position(), key, reason + ". Write the result in its place.");
            return value.text();
        }
    }

    private void command(ServiceDraft service, SourceSection rendered) {
        Optional<String> script = rendered.text("command").filter(text -> !text.isEmpty());
        if (script.isPresent()) {
            service.set(ServiceKey.COMMAND, shared.shell().commandFor(script.get(), List.of()));
            service.addScript(script.get());
            keys.leftOut("entrypoint", "As for process-compose, 'command' wins over it.");
            return;
        }
        List<String> words = keys.texts("entrypoint");
        service.set(ServiceKey.COMMAND, words.isEmpty() ? "true" : words);
        words.forEach(service::addScript);
    }

    private void readModes(ServiceDraft service) {
        if (keys.flag("is_tty") || keys.flag("is_interactive")) {
            service.set(ServiceKey.TTY, true);
        }
        if (keys.flag("is_interactive")) {
            keys.changed("is_interactive", "It has a terminal, but nobody can type into it. See `reeve run`.");
        }
        if (keys.flag("is_elevated")) {
            service.set(ServiceKey.USER, "root");
            keys.changed("is_elevated", "It runs as root without sudo, which needs a root agent.");
        }
        if (keys.flag("is_daemon")) {
            keys.changed(
                    "is_daemon", "Reeve stops what a command leaves behind. Have the program stay in the foreground.");
        }
        boolean disabled = keys.flag("disabled");
        if (keys.value("is_disabled", text -> text.equals("true") || (disabled && !text.equals("false")))
                .orElse(disabled)) {
            manual(service, disabled ? "disabled" : "is_disabled", "");
        }
        if (keys.flag("is_foreground")) {
            manual(service, "is_foreground", "Use `reeve run` for it. ");
        }
        if (keys.has("schedule")) {
            manual(service, "schedule", "Reeve schedules nothing, so have cron call `reeve run`. ");
        }
        if (keys.has("mcp")) {
            manual(service, "mcp", "Reeve has no MCP server to call it. ");
        }
    }

    private void manual(ServiceDraft service, String key, String cause) {
        service.startOnlyByName();
        keys.changed(key, cause + ServiceDraft.MANUAL);
    }

    /** Returns the names that its env files set. */
    private Set<String> variables(ServiceDraft service, SourceSection rendered, String directory) {
        List<String> files = new ArrayList<>();
        Set<String> names = new HashSet<>();
        if (!keys.flag("is_dotenv_disabled") && !shared.dotEnv().isEmpty()) {
            files.add(draft.path(shared.directory(), ".env"));
            names.addAll(shared.dotEnv());
        }
        shared.madeByCommands().forEach(service::inherit);
        shared.environment().forEach(service::define);
        keys.text("env_file").ifPresent(name -> {
            String path = name.startsWith("/") || name.startsWith("${") || directory.equals(".")
                    ? name
                    : directory + "/" + name;
            files.add(draft.path(base, path));
            Set<String> fileVariables =
                    variablesIn(draft, base.resolve(draft.resolve(path))).keySet();
            // For process-compose the file wins over the project's variables, and for Reeve it would not.
            fileVariables.forEach(service::undefine);
            names.addAll(fileVariables);
        });
        if (!files.isEmpty()) {
            service.set(ServiceKey.ENV_FILE, files);
        }
        environment(rendered).forEach(service::define);
        return names;
    }
}
