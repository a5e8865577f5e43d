package dev.reeve.manifest.merging;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.keys.CompositionKeys;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlNode.Mapping;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Combines a project's files into one document: it follows {@code extends} and {@code include}, and merges the rest. */
public final class ManifestAssembler {
    private static final int MAX_DEPTH = 50;
    private static final int MAX_FILES = 1000;
    private static final List<String> SECTIONS =
            List.of("services", "volumes", "networks", "secrets", "configs", "routes");

    /** A document with its variables replaced. {@code name} is empty unless {@code extends} named its file. */
    private record Document(Mapping top, ManifestSources sources, String name) {}

    private final ManifestHost host;
    private final Problems problems;
    private final ManifestMerger merge;
    private final DefinitionOrigins origins;
    private final List<String> stack = new ArrayList<>();
    private final Map<List<Object>, Optional<Document>> extended = new HashMap<>();
    private int files;

    public ManifestAssembler(ManifestHost host, Problems problems, DefinitionOrigins origins) {
        this.host = host;
        this.origins = origins;
        this.problems = problems;
        this.merge = new ManifestMerger(problems);
    }

    public Mapping of(List<Mapping> documents, ManifestSources sources) {
        List<Mapping> whole = new ArrayList<>();
        for (Mapping parsed : documents) {
            Document document = new Document(prepared(parsed, sources), sources, "");
            addIncluded(document, whole);
            origins.recordDefinitions(document.top());
            whole.add(document.top().without("include").mapKey("services", services -> withBases(document, services)));
        }
        return ManifestMerger.files(whole);
    }

    private Mapping prepared(Mapping parsed, ManifestSources sources) {
        return merge.normalize((Mapping) sources.interpolate(parsed));
    }

    private YamlNode withBases(Document document, YamlNode services) {
        return services instanceof Mapping all
                ? all.map(service -> withBase(document, service.key(), service.value()))
                : services;
    }

    private YamlNode withBase(Document document, String name, YamlNode service) {
        if (!(service instanceof Mapping keys) || keys.get("extends") == null) {
            return service;
        }
        YamlField field = new YamlField("services." + name + ".extends", requireNonNull(keys.get("extends")), problems);
        Optional<Mapping> base = CompositionKeys.base(field, document.sources()).flatMap(named -> {
            Optional<Document> source = named.inOtherFile()
                    ? named.file().flatMap(file -> baseFile(file, document.sources(), field))
                    : Optional.of(document);
            return source.flatMap(from -> named.service().flatMap(key -> base(from, key, field)));
        });
        base.ifPresent(this::chargeCopy);
        return base.<YamlNode>map(found -> ManifestMerger.service(found, keys.without("extends")))
                .orElseGet(() -> new YamlNode.Broken(keys.position()));
    }

    private void chargeCopy(Mapping base) {
        for (YamlNode.Entry entry : base.entries().values()) {
            long values = switch (entry.value()) {
                case Mapping mapping -> mapping.entries().size();
                case YamlNode.Sequence sequence -> sequence.items().size();
                case YamlNode.Scalar _, YamlNode.Empty _, YamlNode.Broken _ -> 1;
            };
            problems.charge(values * YamlNode.ESTIMATED_BYTES);
        }
    }

    private Optional<Mapping> base(Document from, String name, YamlField field) {
        boolean sameFile = from.name().isEmpty();
        if (!(from.top().at("services", name) instanceof Mapping found)) {
            field.error("There is no service " + Values.quote(name) + (sameFile ? "" : " in " + from.name()) + ".");
            return Optional.empty();
        }
        return withCycleCheck(sameFile ? name : from.name() + ":" + name, field, () -> withBase(from, name, found))
                .filter(Mapping.class::isInstance)
                .map(Mapping.class::cast);
    }

    private Optional<Document> baseFile(Path file, ManifestSources sources, YamlField field) {
        return extended.computeIfAbsent(
                List.of(file, sources),
                _ -> read(file, sources, field).stream()
                        .findFirst()
                        .map(first -> prepared(first, sources))
                        .map(top -> new PathRebaser(requireNonNull(file.getParent()), false).document(top))
                        .map(top -> new Document(top, sources, file.toString())));
    }

    /** Each included project has its own directory and variables. The including file may extend its definitions. */
    private void addIncluded(Document document, List<Mapping> whole) {
        YamlFields top = new YamlFields("", document.top(), problems);
        for (CompositionKeys.Include include : CompositionKeys.includes(top, document.sources())) {
            YamlField item = include.item();
            List<Path> paths = include.paths();
            if (paths.isEmpty()) {
                item.error("This names no file.");
                continue;
            }
            ManifestSources outer = document.sources();
            Path parent = requireNonNullElse(paths.getFirst().getParent(), outer.directory());
            Path directory = include.directory().orElse(parent);
            ManifestSources own = outer.within(directory, include.envFiles());
            List<Mapping> parsed = paths.stream()
                    .flatMap(path -> read(path, own, item).stream())
                    .toList();
            paths.forEach(origins::recordRead);
            if (!parsed.isEmpty()) {
                withCycleCheck(host.canonical(paths.getFirst()).toString(), item, () -> of(parsed, own))
                        .map(project -> withListedVariables(withoutOverlays(project), own))
                        .map(project -> new PathRebaser(directory, true).document(project.without("name", "version")))
                        .ifPresent(project -> whole.add(project.map(section -> withoutKnown(section, whole, item))));
            }
        }
    }

    /**
     * In an {@code environment} that is a list, a name without a value takes it from the included project's variables.
     * In a mapping, Compose leaves that to the top project's.
     */
    private static Mapping withListedVariables(Mapping project, ManifestSources own) {
        Function<YamlNode.Entry, YamlNode> resolve =
                entry -> entry.value() instanceof YamlNode.Empty empty && empty.listed()
                        ? own.variable(entry.key())
                                .<YamlNode>map(value -> new YamlNode.Scalar(value, empty.position()))
                                .orElse(empty)
                        : entry.value();
        UnaryOperator<YamlNode> environment = node -> node instanceof Mapping names ? names.map(resolve) : node;
        return project.mapKey(
                "services", all -> all.mapChildren(service -> service.mapKey("environment", environment)));
    }

    /** An {@code !override} applies within its own project. It must not replace what another project defines. */
    private static Mapping withoutOverlays(Mapping mapping) {
        Map<String, YamlNode.Entry> entries = new LinkedHashMap<>(mapping.entries());
        entries.replaceAll((key, entry) -> {
            YamlNode value = entry.value() instanceof Mapping nested ? withoutOverlays(nested) : entry.value();
            return new YamlNode.Entry(key, entry.position(), value, YamlNode.Overlay.MERGE);
        });
        return new Mapping(entries, mapping.position());
    }

    /**
     * A file that is included twice adds nothing the second time. Two services with the same name are an error. Two
     * routes are merged, so that no device loses its kill switch.
     */
    private static YamlNode withoutKnown(YamlNode.Entry section, List<Mapping> earlier, YamlField item) {
        if (!SECTIONS.contains(section.key()) || !(section.value() instanceof Mapping definitions)) {
            return section.value();
        }
        List<String> known = new ArrayList<>();
        for (YamlNode.Entry entry : definitions.entries().values()) {
            Optional<String> place = earlier.stream()
                    .flatMap(other -> Stream.ofNullable(other.at(section.key(), entry.key())))
                    .findFirst()
                    .map(other -> other.position().toString());
            if (place.equals(Optional.of(entry.value().position().toString()))) {
                known.add(entry.key());
            } else if (place.isPresent() && !section.key().equals("routes")) {
                known.add(entry.key());
                String clash = section.key() + "." + entry.key() + " is also defined at " + place.get();
                if (section.key().equals("services")) {
                    item.error(clash + ". Rename one of the two.");
                } else {
                    item.warn(clash + ", and that definition is used.");
                }
            }
        }
        return definitions.without(known.toArray(String[]::new));
    }

    private <T> Optional<T> withCycleCheck(String step, YamlField field, Supplier<T> work) {
        if (stack.contains(step) || stack.size() >= MAX_DEPTH) {
            String cycle = "This leads in a circle: " + String.join(" -> ", stack) + " -> " + step + ".";
            field.error(stack.contains(step) ? cycle : "This is nested deeper than the limit of " + MAX_DEPTH + ".");
            return Optional.empty();
        }
        stack.add(step);
        try {
            return Optional.of(work.get());
        } finally {
            stack.removeLast();
        }
    }

    private List<Mapping> read(Path file, ManifestSources sources, YamlField field) {
        if (++files > MAX_FILES) {
            field.error("The project has more than the limit of " + MAX_FILES + " files.");
            return List.of();
        }
        List<Mapping> documents = new ArrayList<>();
        SourcePosition namedAt = field.node().position();
        for (YamlNode document : sources.read(file, namedAt)
                .flatMap(source -> YamlReader.read(source, problems))
                .map(all -> all.isEmpty() ? List.<YamlNode>of(new YamlNode.Empty(namedAt)) : all)
                .orElse(List.of())) {
            if (document instanceof Mapping mapping) {
                documents.add(mapping);
            } else {
                field.error(file + " is not a mapping, with the services under 'services:'.");
            }
        }
        return documents;
    }
}
