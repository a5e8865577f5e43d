package dev.reeve.importing;

import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.spec.InvalidValueException;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Position;
import dev.reeve.manifest.text.SourceFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a Procfile as foreman does, with the {@code .foreman} and {@code .env} beside it. */
final class Procfile {
    private static final Pattern PROCESS = Pattern.compile("(?s)([\\w-]+):\\s*+(.+)");
    private static final Pattern NEARLY = Pattern.compile("(?s)\\h*+[\\w.-]+\\h*+:.+");
    private static final String RELEASE = "release";
    private static final int FIRST_PORT = 5000;
    private static final int PORT_STEP = 100;
    private static final int LAST_PORT = 65_535;
    private static final int MAX_TIMEOUT = 86_400;

    private record Line(String name, String command, Position position) {}

    private final Draft draft;
    private final Path folder;

    Procfile(Draft draft, Path file) {
        this.draft = draft;
        this.folder = requireNonNull(file.getParent());
    }

    void read(SourceFile source) {
        Position top = new Position(source, 1, 1);
        Keys options = options(top);
        ForemanEnv env = new ForemanEnv(draft, folder, options);
        int port = options.number("port", 1, LAST_PORT).or(env::port).orElse(FIRST_PORT);
        Optional<Integer> timeout = options.number("timeout", 0, MAX_TIMEOUT);
        Map<String, Integer> formation =
                options.value("formation", Procfile::formation).orElse(Map.of("all", 1));
        List<Service> release = new ArrayList<>();
        for (Line line : lines(source)) {
            int count = formation.getOrDefault(line.name(), formation.getOrDefault("all", 0));
            List<Service> copies = new ArrayList<>();
            for (int copy = 0; copy < Math.max(count, 1); copy++) {
                Service service = service(line, copy, port + copy, env);
                timeout.ifPresent(seconds -> service.set(Service.Key.STOP_GRACE_PERIOD, Service.seconds(seconds)));
                copies.add(service);
            }
            List<Service> added = draft.add(line.name(), line.position(), copies);
            if (count == 0) {
                added.forEach(Service::startOnlyByName);
                draft.changed(line.position(), line.name(), "The formation has none of it. " + Service.MANUAL);
            } else if (line.name().equals(RELEASE)) {
                release.addAll(added);
                added.forEach(job -> job.set(Service.Key.RESTART, "no"));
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
        draft.changed(
                top, "exits", "A process that fails is restarted, and the others run on. foreman stops them all.");
        draft.changed(top, "environment", Import.ENVIRONMENT);
    }

    private Service service(Line line, int copy, int port, ForemanEnv env) {
        Service service = new Service(line.name() + "." + (copy + 1));
        Map<String, String> variables = new HashMap<>(env.values());
        variables.putAll(Map.of("PORT", Integer.toString(port), "PS", service.name()));
        service.set(Service.Key.COMMAND, Dollars.literal(ForemanCommand.script(line.command(), variables)));
        service.mentions(Dollars.literal(line.command()));
        if (!line.name().equals(RELEASE)) {
            service.set(
                    Service.Key.STDIN_OPEN, true); // foreman passes its terminal on, and watchers exit when input ends
        }
        service.workIn(draft.path(folder, "."));
        env.giveTo(service);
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
            Position position = new Position(source, ++number, 1);
            Matcher process = PROCESS.matcher(text.stripTrailing());
            if (process.matches()) {
                lines.add(new Line(process.group(1), process.group(2), position));
            } else if (!text.isBlank() && !text.strip().startsWith("#")) {
                draft.leftOut(
                        position,
                        Values.quote(text.strip()),
                        NEARLY.matcher(text).matches()
                                ? "foreman skips it too: a name has only letters, digits, '_' and '-', and no space around it."
                                : "It is not NAME: COMMAND, so foreman skips it too.");
            }
        }
        return lines;
    }

    private Keys options(Position top) {
        Node.Mapping options = Optional.of(folder.resolve(".foreman"))
                .filter(draft.origin().host()::exists)
                .flatMap(file -> draft.read(file, null))
                .flatMap(source -> draft.mapping(source, "It must hold options, like 'port: 3000'."))
                .orElse(Node.Mapping.empty(top));
        return new Keys("", options, draft, (_, value) -> Dollars.literal(value.text()), Map.of());
    }

    private static Map<String, Integer> formation(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (String pair : text.split(",", -1)) {
            String[] parts = pair.split("=", 2);
            if (parts.length < 2) {
                throw new InvalidValueException(Values.quote(pair) + " is not NAME=COUNT.");
            }
            counts.put(parts[0].strip(), Values.integer(parts[1], 0, Draft.MAX_COPIES));
        }
        return counts;
    }
}
