package dev.reeve.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.manifest.text.Node;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Makes one document of process-compose's files: it follows {@code extends}, and lays the override over the rest. */
final class ProcessComposeFiles {
    private static final int MAX_DEPTH = 50;
    private static final String ADVICE = "The processes belong under 'processes:'.";
    private static final Pattern VARIABLE = Pattern.compile("\\$\\{([^{}\\n]*+)}");
    private static final Pattern PATH_ESCAPE = Pattern.compile("\\\\([\\\\/])");
    private static final Set<String> ZEROS = Set.of("", "0", "false", "no");

    /** From Unicode's private area. They stand for a variable's braces while YAML is parsed. */
    private static final char OPEN = '\uE000';

    private static final char CLOSE = '\uE001';

    private final Draft draft;
    private final Map<String, Path> bases = new HashMap<>();

    ProcessComposeFiles(Draft draft) {
        this.draft = draft;
    }

    /** The folder of the extended file that defines a process, where its {@code working_dir} starts. */
    Optional<Path> folderOf(String process) {
        return Optional.ofNullable(bases.get(process));
    }

    /** With all its values as {@link Dollars} text. */
    Optional<Node.Mapping> project(Path file, SourceFile source) {
        Optional<Node.Mapping> project = withBases(file, source, List.of());
        String stem = String.valueOf(file.getFileName()).replaceFirst("\\.ya?ml$", "");
        Optional<Node.Mapping> override = Stream.of(".override.yml", ".override.yaml")
                .map(ending -> file.resolveSibling(stem + ending))
                .filter(draft.origin().host()::exists)
                .findFirst()
                .flatMap(path -> draft.read(path, null).flatMap(text -> withBases(path, text, List.of(file))));
        return project.map(base -> override.map(over -> merged(base, over)).orElse(base))
                .map(this::withExtendedProcesses);
    }

    private Optional<Node.Mapping> withBases(Path file, SourceFile source, List<Path> trail) {
        Optional<Node.Mapping> own = parse(source);
        if (own.isEmpty() || !(own.get().get("extends") instanceof Node.Scalar named)) {
            return own;
        }
        Path base = file.resolveSibling(Dollars.resolve(
                        named.text(), named.position(), draft.origin().environment()))
                .normalize();
        if (base.equals(file) || trail.contains(base) || trail.size() >= MAX_DEPTH) {
            draft.problems().error(named.position(), "extends: This leads in a circle, or over 50 files deep.");
            return Optional.empty();
        }
        return draft.read(base, named.position())
                .flatMap(text -> withBases(
                        base,
                        text,
                        Stream.concat(trail.stream(), Stream.of(file)).toList()))
                .map(under -> {
                    processes(under).forEach(name -> bases.putIfAbsent(name, requireNonNull(base.getParent())));
                    processes(own.get()).stream()
                            .filter(name -> own.get().at("processes", name, "working_dir") instanceof Node.Scalar)
                            .forEach(bases::remove);
                    return merged(under, own.get().without("extends"));
                });
    }

    private static Set<String> processes(Node.Mapping project) {
        return project.get("processes") instanceof Node.Mapping all
                ? all.entries().keySet()
                : Set.of();
    }

    /**
     * process-compose replaces variables before it parses, so they may stand where YAML allows no braces. That pass also
     * takes the first backslash from {@code \\} and {@code \/}.
     */
    private Optional<Node.Mapping> parse(SourceFile source) {
        if (Pattern.compile("(?im)^ *+disable_env_expansion *+: *+(true|yes|on)\\b")
                .matcher(source.text())
                .find()) {
            return draft.mapping(source, ADVICE).map(top ->
                    (Node.Mapping) spelt(top, value -> Dollars.literal(value.text())));
        }
        String text = PATH_ESCAPE.matcher(source.text()).replaceAll("$1");
        boolean parses = reworded(source, text)
                .flatMap(plain -> YamlReader.read(plain, new Problems()))
                .isPresent();
        return reworded(source, parses ? text : VARIABLE.matcher(text).replaceAll("\\$" + OPEN + "$1" + CLOSE))
                .flatMap(file -> draft.mapping(file, ADVICE))
                .map(top -> (Node.Mapping) spelt(
                        top,
                        value -> Envsubst.translate(
                                parses
                                        ? value.text()
                                        : value.text().replace(OPEN, '{').replace(CLOSE, '}'),
                                (variable, reason) -> draft.changed(value.position(), variable, reason))));
    }

    private Optional<SourceFile> reworded(SourceFile source, String text) {
        return SourceFile.decode(source.name(), text.getBytes(UTF_8), draft.problems());
    }

    private static Node spelt(Node node, Function<Node.Scalar, String> spelling) {
        return switch (node) {
            case Node.Scalar value -> new Node.Scalar(spelling.apply(value), value.bare(), value.position());
            case Node.Sequence list ->
                new Node.Sequence(
                        list.items().stream().map(item -> spelt(item, spelling)).toList(), list.position());
            case Node.Mapping mapping -> mapping.map(entry -> spelt(entry.value(), spelling));
            case Node.Empty _, Node.Broken _ -> node;
        };
    }

    private Node.Mapping withExtendedProcesses(Node.Mapping project) {
        return project.map(section -> section.key().equals("processes") && section.value() instanceof Node.Mapping all
                ? all.map(process -> extended(all, process.key(), process.value(), 0))
                : section.value());
    }

    private Node extended(Node.Mapping all, String name, Node process, int depth) {
        if (!(process instanceof Node.Mapping own && own.get("extends") instanceof Node.Scalar named)) {
            return process;
        }
        Node base = all.get(named.text());
        if (base == null || depth > MAX_DEPTH) {
            draft.problems()
                    .error(
                            named.position(),
                            base == null
                                    ? "extends: There is no process " + Values.quote(named.text()) + "."
                                            + Spelling.hint(
                                                    named.text(), all.entries().keySet())
                                    : "extends: This leads in a circle, or over 50 processes deep.");
            return own.without("extends");
        }
        Node under = extended(all, named.text(), base, depth + 1);
        if (own.get("working_dir") == null) {
            folderOf(named.text()).ifPresent(folder -> bases.putIfAbsent(name, folder));
        }
        return under instanceof Node.Mapping keys ? merged(keys, own.without("extends")) : own.without("extends");
    }

    private static Node.Mapping merged(Node.Mapping base, Node.Mapping overlay) {
        return merged(base, overlay, false);
    }

    /** Lists append. A value that Go takes for unset, such as false or 0, replaces nothing but one of {@code vars}. */
    private static Node.Mapping merged(Node.Mapping base, Node.Mapping overlay, boolean zerosCount) {
        Map<String, Node.Entry> entries = new LinkedHashMap<>(base.entries());
        overlay.entries()
                .forEach((key, entry) -> entries.merge(key, entry, (under, over) -> switch (over.value()) {
                    case Node.Mapping keys
                    when under.value() instanceof Node.Mapping earlier ->
                        over.with(merged(earlier, keys, key.equals("vars")));
                    case Node.Sequence list
                    when under.value() instanceof Node.Sequence earlier ->
                        over.with(new Node.Sequence(
                                Stream.concat(earlier.items().stream(), list.items().stream())
                                        .toList(),
                                list.position()));
                    case Node.Scalar value
                    when !zerosCount && ZEROS.contains(value.text()) && !key.matches("is_disabled|command") -> under;
                    case Node.Empty _ -> under;
                    default -> over;
                }));
        return new Node.Mapping(entries, base.position());
    }
}
