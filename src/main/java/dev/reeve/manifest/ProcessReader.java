package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Ulimit;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.LogLimits;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** Reads the keys that say how a service's program runs. */
final class ProcessReader {
    private static final int MAX_STRING_BYTES =
            128 * 1024 - 8; // the kernel's MAX_ARG_STRLEN, less the room for "exec "
    private static final int MAX_LOG_FILES = 1000;
    private static final Duration DEFAULT_GRACE = Duration.ofSeconds(10);
    private static final List<String> INHERITED = List.of("PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ");

    private final YamlFields service;
    private final DeclaredKeys declaration;
    private final ManifestSources sources;
    private final ManifestHost host;
    private final boolean selected;

    /** Only a service that is {@code selected} to run needs its files and its user to exist. */
    ProcessReader(
            YamlFields service,
            DeclaredKeys declaration,
            ManifestSources sources,
            ManifestHost host,
            boolean selected) {
        this.service = service;
        this.declaration = declaration;
        this.sources = sources;
        this.host = host;
        this.selected = selected;
    }

    ProcessSpec onHost(Map<String, String> callerEnvironment) {
        Map<String, String> inherited = new TreeMap<>();
        INHERITED.forEach(name ->
                Optional.ofNullable(callerEnvironment.get(name)).ifPresent(value -> inherited.put(name, value)));
        Path workingDir = service.get("working_dir", sources::resolve).orElse(sources.directory());
        declaration.put("working_dir", workingDir);
        CommandLine command = declaration
                .note("command", service.field("command").flatMap(ProcessReader::command))
                .orElse(new CommandLine.Exec(List.of()));
        return read(command, inherited, workingDir.toString(), text -> known(user(text)), false);
    }

    /** Its command is left empty, and its directory too unless one is given: the image has a say in them. */
    ProcessSpec inContainer() {
        Optional<String> directory = service.get("working_dir", text -> text.equals("/") ? text : Mount.path(text));
        return read(
                new CommandLine.Exec(List.of()),
                Map.of(),
                declaration.note("working_dir", directory).orElse(""),
                ProcessReader::user,
                true);
    }

    private ProcessSpec read(
            CommandLine command,
            Map<String, String> inherited,
            String workingDir,
            Function<String, String> users,
            boolean isContainer) {
        EnvironmentReader.Environment environment =
                new EnvironmentReader(service, sources, host).read(selected, isContainer);
        environment.values().forEach((name, value) -> declaration.put("environment." + name, value));
        return new ProcessSpec(
                command,
                environment.values(),
                environment.unset(),
                inherited,
                workingDir,
                declaration
                        .note("user", service.get("user", users).filter(user -> !user.isEmpty()))
                        .orElse(null),
                declaration.note("tty", service.get("tty", Values::bool)).orElse(false),
                ulimits(service.fields("ulimits")),
                declaration
                        .note("stop_signal", service.get("stop_signal", Signal::parse))
                        .orElse(Signal.TERM),
                declaration
                        .note("stop_grace_period", service.get("stop_grace_period", Durations::parse))
                        .orElse(DEFAULT_GRACE),
                logging(service.fields("logging")),
                null,
                false);
    }

    static Optional<CommandLine> command(YamlField field) {
        return field.node() instanceof YamlNode.Sequence
                ? program(field, field.items())
                : field.as(ProcessReader::script);
    }

    static Optional<CommandLine> program(YamlField list, List<YamlField> words) {
        List<String> arguments = words.stream()
                .flatMap(word -> word.as(ProcessReader::passable).stream())
                .toList();
        if (arguments.size() == words.size()
                && (arguments.isEmpty() || arguments.getFirst().isBlank())) {
            list.error("The command is empty.");
            return Optional.empty();
        }
        return Optional.of(new CommandLine.Exec(arguments));
    }

    static CommandLine script(String text) {
        if (text.isBlank()) {
            throw new InvalidValueException("The command is empty.");
        }
        return new CommandLine.Shell(passable(text));
    }

    static String passable(String text) {
        if (text.length() > MAX_STRING_BYTES / 3 && text.getBytes(UTF_8).length > MAX_STRING_BYTES) {
            throw new InvalidValueException("Linux cannot pass an argument or a variable of over 128 kB to a program.");
        }
        return text;
    }

    private static String user(String text) {
        String user = text.strip();
        if (!user.matches("([^:\\s]+(:[^:\\s]+)?)?")) {
            throw new InvalidValueException(Values.quote(text) + " is neither USER nor USER:GROUP.");
        }
        return user;
    }

    private String known(String user) {
        if (selected && !user.isEmpty()) {
            host.objectionTo(user).ifPresent(objection -> {
                throw new InvalidValueException(objection);
            });
        }
        return user;
    }

    private List<Ulimit> ulimits(YamlFields limits) {
        List<Ulimit> ulimits = new ArrayList<>();
        for (YamlNode.Entry entry : limits.entries()) {
            limits.keyOf(entry)
                    .as(name -> Values.keyword(name, Ulimit.Resource.class))
                    .flatMap(resource -> ulimit(resource, limits.valueOf(entry)))
                    .ifPresent(ulimits::add);
        }
        ulimits.sort(Comparator.comparing(Ulimit::resource));
        ulimits.forEach(limit ->
                declaration.put("ulimits." + Values.name(limit.resource()), limit.soft() + ":" + limit.hard()));
        return ulimits;
    }

    private static Optional<Ulimit> ulimit(Ulimit.Resource resource, YamlField field) {
        if (!(field.node() instanceof YamlNode.Mapping)) {
            return field.as(Ulimit::amount).map(amount -> new Ulimit(resource, amount, amount));
        }
        YamlFields pair = field.fields();
        Optional<Long> soft = pair.require("soft", Ulimit::amount);
        Optional<Long> hard = pair.require("hard", Ulimit::amount);
        pair.rejectUnknown();
        return soft.isPresent() && hard.isPresent()
                ? field.attempt(() -> new Ulimit(resource, soft.get(), hard.get()))
                : Optional.empty();
    }

    private LogLimits logging(YamlFields logging) {
        boolean toFiles = logging.get("driver", Values::fold)
                .map(Set.of("json-file", "local")::contains)
                .orElse(true);
        YamlFields options = logging.fields("options");
        LogLimits limits = new LogLimits(
                declaration
                        .note("logging.max-size", options.get("max-size", text -> ByteSize.parse(text, "1k", "1g")))
                        .orElse(LogLimits.DEFAULT.fileSize()),
                declaration
                        .note(
                                "logging.max-file",
                                options.get("max-file", text -> Values.integer(text, 1, MAX_LOG_FILES)))
                        .orElse(LogLimits.DEFAULT.files()));
        if (toFiles) {
            for (String key : List.of(
                    "compress", "env", "env-regex", "labels", "labels-regex", "max-buffer-size", "mode", "tag")) {
                options.ignore(key, "Reeve honours only max-size and max-file.");
            }
            options.rejectUnknown();
        } else {
            logging.ignore("driver", "output always goes to Reeve's own log files.");
        }
        logging.rejectUnknown();
        return limits;
    }
}
