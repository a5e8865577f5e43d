package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a Procfile as foreman does, with the {@code .foreman} and {@code .env} beside it. */
record Procfile(ManifestDraft draft, Path directory) {
    private static final Pattern PROCESS = Pattern.compile("(?s)([\\w-]+):\\s*+(.+)");
    private static final Pattern MISSPELT_PROCESS = Pattern.compile("(?s)\\h*+[\\w.-]+\\h*+:.+");
    private static final String RELEASE = "release";
    private static final int FIRST_PORT = 5000;
    private static final int PORT_STEP = 100;
    private static final int LAST_PORT = 65_535;
    private static final int MAX_TIMEOUT = 86_400;

    private record Line(String name, String command, SourcePosition position) {}

    void read(SourceFile source) {
        SourcePosition top = new SourcePosition(source, 1, 1);
        SourceSection options = options(top);
        ForemanEnv env = new ForemanEnv(draft, directory, options);
        int port = options.number("port", 1, LAST_PORT).or(env::port).orElse(FIRST_PORT);
        Optional<Integer> timeout = options.number("timeout", 0, MAX_TIMEOUT);
        Map<String, Integer> formation =
                options.value("formation", Procfile::formation).orElse(Map.of("all", 1));
        List<ServiceDraft> release = new ArrayList<>();
        for (Line line : lines(source)) {
            int count = formation.getOrDefault(line.name(), formation.getOrDefault("all", 0));
            List<ServiceDraft> copies = new ArrayList<>();
            for (int copy = 0; copy < Math.max(count, 1); copy++) {
                ServiceDraft service = service(line, copy, port + copy, env);
                timeout.ifPresent(service::stopWithin);
                copies.add(service);
            }
            List<ServiceDraft> added = draft.add(line.name(), line.position(), copies);
            if (count == 0) {
                added.forEach(ServiceDraft::startOnlyByName);
                draft.changed(line.position(), line.name(), "Its count in the formation is 0. " + ServiceDraft.MANUAL);
            } else if (line.name().equals(RELEASE)) {
                release.addAll(added);
                added.forEach(job -> job.set(ServiceKey.RESTART, "no"));
                draft.changed(line.position(), RELEASE, "As on Heroku, it is a job that the others wait for.");
            }
            port += PORT_STEP;
        }
        draft.services().stream()
                .filter(service -> !release.contains(service))
                .forEach(service -> release.forEach(
                        job -> service.dependOn(job, Dependency.Condition.SERVICE_COMPLETED_SUCCESSFULLY, true)));
        options.names().stream()
                .filter(key -> !List.of("port", "timeout", "formation", "env").contains(key))
                .forEach(key -> options.leftOut(key, "Only port, timeout, formation and env are read."));
        String exits = "A process that fails is restarted, and the others keep running. foreman stops them all.";
        draft.changed(top, "exits", exits);
        draft.changed(top, "environment", ImportResult.ENVIRONMENT);
    }

    private ServiceDraft service(Line line, int copy, int port, ForemanEnv env) {
        ServiceDraft service = new ServiceDraft(line.name() + "." + (copy + 1));
        Map<String, String> variables = new HashMap<>(env.values());
        variables.putAll(Map.of("PORT", Integer.toString(port), "PS", service.name()));
        service.set(ServiceKey.COMMAND, InterpolatedText.literal(ForemanCommand.script(line.command(), variables)));
        service.addScript(InterpolatedText.literal(line.command()));
        if (!line.name().equals(RELEASE)) {
            // foreman passes its terminal on, and watchers exit when input ends.
            service.set(ServiceKey.STDIN_OPEN, true);
        }
        service.workIn(draft.path(directory, "."));
        env.applyTo(service);
        service.define("PORT", Integer.toString(port));
        service.defineIfRead("PS", service.name());
        service.defineIfRead("HONCHO_PROCESS_NAME", service.name());
        service.inheritWhatIsRead(env.values().keySet());
        return service;
    }

    private List<Line> lines(SourceFile source) {
        List<Line> lines = new ArrayList<>();
        int number = 0;
        for (String text : source.text().split("\n", -1)) {
            SourcePosition position = new SourcePosition(source, ++number, 1);
            Matcher process = PROCESS.matcher(text.stripTrailing());
            if (process.matches()) {
                lines.add(new Line(process.group(1), process.group(2), position));
            } else if (!text.isBlank() && !text.strip().startsWith("#")) {
                String reason = MISSPELT_PROCESS.matcher(text).matches()
                        ? "foreman skips it too: a name has only letters, digits, '_' and '-', and no space around it."
                        : "It is not NAME: COMMAND, so foreman skips it too.";
                draft.leftOut(position, Values.quote(text.strip()), reason);
            }
        }
        return lines;
    }

    private SourceSection options(SourcePosition top) {
        YamlNode.Mapping options = draft.readIfExists(directory.resolve(".foreman"))
                .flatMap(source -> draft.mapping(source, "It must hold options, like 'port: 3000'."))
                .orElse(YamlNode.Mapping.empty(top));
        return SourceSection.of("", options, draft, (_, value) -> InterpolatedText.literal(value.text()), Map.of());
    }

    private static Map<String, Integer> formation(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (String pair : text.split(",", -1)) {
            String[] parts = pair.split("=", 2);
            Values.require(parts.length == 2, pair, "is not NAME=COUNT.");
            counts.put(parts[0].strip(), Values.integer(parts[1], 0, ManifestDraft.MAX_COPIES));
        }
        return counts;
    }
}
