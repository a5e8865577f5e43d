package dev.reeve.manifest.loading;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.keys.RepositoryUse;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.merging.DefinitionOrigins;
import dev.reeve.manifest.merging.ManifestAssembler;
import dev.reeve.manifest.schema.ReadContext;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.sources.ManifestFinder;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlFields;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** A project's files, parsed. Each step throws {@link InvalidManifestException} with all errors that it found. */
public final class Manifest {
    private final ManifestOptions request;
    private final ManifestHost host;
    private final Problems problems;
    private final Path first;
    private final ManifestSources sources;
    private final List<YamlNode.Mapping> documents = new ArrayList<>();
    private final String name;

    private final DefinitionOrigins origins;

    public Manifest(ManifestOptions request, ManifestHost host) {
        this(request, host, YamlReader::read);
    }

    /** Returns the project's name. {@code cache} avoids parsing unchanged files again. */
    public static String nameOf(ManifestOptions request, ManifestHost host, ProjectNameCache cache) {
        return new Manifest(request, host, cache::read).name();
    }

    /** Outlines files that may have errors, as far as possible and without routes. Empty if there is no manifest. */
    public static Optional<ProjectOutline> outlineOf(ManifestOptions request, ManifestHost host) {
        return ManifestFinder.files(request, host).stream().findFirst().map(first -> {
            try {
                Manifest manifest = new Manifest(request, host);
                return manifest.origins.outline(first, manifest.top(manifest.name(), null), RoutingSpec.NONE);
            } catch (InvalidManifestException unreadable) {
                return ProjectOutline.of(first.toString());
            }
        });
    }

    private Manifest(
            ManifestOptions request,
            ManifestHost host,
            BiFunction<SourceFile, Problems, Optional<List<YamlNode>>> reader) {
        this.request = request;
        this.host = host;
        this.problems = new Problems(host::charge);

        List<Path> files = ManifestFinder.files(request, host);
        if (files.isEmpty()) {
            problems.error("There is no reeve.yaml or compose.yaml in " + request.directory()
                    + " or above. Write one, or name one with --file.");
            throw new InvalidManifestException(problems);
        }
        first = files.getFirst();
        origins = new DefinitionOrigins(request.directory(), host);
        files.forEach(origins::recordRead);
        sources = new ManifestSources(request, requireNonNullElse(first.getParent(), first), host, problems);
        if (files.stream().filter(file -> !parse(file, reader)).count() > 0) {
            throw new InvalidManifestException(problems);
        }
        name = resolveName();
        sources.define(ProjectName.VARIABLE, name);
    }

    private boolean parse(Path file, BiFunction<SourceFile, Problems, Optional<List<YamlNode>>> reader) {
        Optional<List<YamlNode>> parsed = sources.read(file, null).flatMap(source -> reader.apply(source, problems));
        boolean readable = parsed.isPresent();
        for (YamlNode document : parsed.orElse(List.of())) {
            if (document instanceof YamlNode.Mapping mapping) {
                documents.add(mapping);
            } else if (!(document instanceof YamlNode.Empty)) {
                problems.error(document.position(), "A manifest is a mapping, with the services under 'services:'.");
                readable = false;
            }
        }
        return readable;
    }

    /** Chooses the name in the order that {@link ProjectName} gives. Returns the empty string after an error. */
    private String resolveName() {
        Optional<String> given = Optional.ofNullable(request.project())
                .or(() -> sources.variable(ProjectName.VARIABLE).filter(text -> !text.isEmpty()));
        if (given.isPresent()) {
            try {
                return ProjectName.check(given.get());
            } catch (InvalidValueException invalid) {
                problems.error(requireNonNull(invalid.getMessage()));
                return "";
            }
        }
        for (YamlNode.Mapping document : documents.reversed()) {
            if (document.get("name") instanceof YamlNode.Scalar declared) {
                YamlField field = new YamlField("name", sources.interpolate(declared), problems);
                if (!field.text().equals(Optional.of(""))) {
                    return field.as(text -> ProjectName.check(
                                    ProjectName.normalize(text).isEmpty() ? text : ProjectName.normalize(text)))
                            .orElse("");
                }
            }
        }
        String ofDirectory =
                ProjectName.normalize(Objects.toString(sources.directory().getFileName(), ""));
        if (ofDirectory.isEmpty()) {
            problems.error("No project name can be made from the directory " + sources.directory()
                    + ". Add 'name:' to the manifest, or use --project.");
        }
        return ofDirectory;
    }

    /** Returns the project's name. This needs only valid YAML syntax. */
    public String name() {
        if (name.isEmpty()) {
            throw new InvalidManifestException(problems);
        }
        return name;
    }

    /** The variables that reading the files has looked up so far. No other variable affects the result. */
    public Set<String> usedVariables() {
        return sources.usedVariables();
    }

    /** Validates everything, and resolves the targets and their dependencies. Without targets, it resolves all enabled services. */
    public Project project(List<String> targets) {
        return project(targets, null);
    }

    /** Uses {@code runtime}, unless it is null, for each service that has an image. */
    public Project project(List<String> targets, @Nullable String runtime) {
        return project(targets, runtime, false);
    }

    /** Also applies a fleet's defaults and restrictions. */
    public Project projectForFleet(List<String> targets, @Nullable String runtime) {
        return project(targets, runtime, true);
    }

    private Project project(List<String> targets, @Nullable String runtime, boolean forFleet) {
        return new ProjectReader(top(name, runtime), first, problems).read(request, targets, forFleet, origins);
    }

    /** Merges the files, and checks the keys at their top level. */
    private Section top(String project, @Nullable String runtime) {
        if (documents.isEmpty()) {
            problems.error(first + " is empty. List the services under 'services:'.");
            throw new InvalidManifestException(problems);
        }
        YamlNode.Mapping merged = new ManifestAssembler(host, problems, origins).of(documents, sources);
        String chosen =
                runtime == null ? null : Values.keyword(runtime, List.of(ServiceSpec.CONTAINER, ServiceSpec.MICROVM));
        Section top = Section.root(
                new YamlFields("", merged, problems), TopLevelKeys.KEYS, new ReadContext(project, sources, chosen));
        // These two were used before the merge, and are only validated here.
        top.get(TopLevelKeys.NAME);
        top.get(RepositoryUse.REPOSITORY);
        // A truncated file must not mean "remove everything". `services: {}` says that on purpose.
        if (top.finish() && !top.has(TopLevelKeys.SERVICES)) {
            problems.error(merged.position(), "There are no services. List them under 'services:'.");
        }
        return top;
    }
}
