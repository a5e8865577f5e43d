package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.RoutingSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A project's files, parsed. Each step throws {@link InvalidManifestException} with every mistake that it found. */
public final class Manifest {
    private static final int MAX_SERVICES = 10_000;
    private static final long MAX_DECLARED_CHARACTERS = 64L << 20;
    private static final int SPEC_BYTES = 2048;
    static final Pattern SERVICE_NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9._-]{0,99}");

    private final ManifestOptions request;
    private final ManifestHost host;
    private final Problems problems;
    private final Path first;
    private final ManifestSources sources;
    private final List<YamlNode.Mapping> documents = new ArrayList<>();
    private final String name;
    private final Catalog catalog;
    private final DefinitionOrigins origins;
    private final Map<String, CatalogUse> uses = new HashMap<>();

    public Manifest(ManifestOptions request, ManifestHost host) {
        this(request, host, YamlReader::read);
    }

    /** The project's name, from files that {@code known} may spare it parsing again. */
    public static String nameOf(ManifestOptions request, ManifestHost host, ProjectNameCache known) {
        return new Manifest(request, host, known::read).name();
    }

    /** As much as can be told of files that may have mistakes, without routes. Empty if there is no manifest. */
    public static Optional<ProjectOutline> outlineOf(ManifestOptions request, ManifestHost host) {
        return ManifestFinder.files(request, host).stream().findFirst().map(first -> {
            try {
                Manifest manifest = new Manifest(request, host);
                return manifest.origins.outline(
                        manifest.name(), first, manifest.top().mapping(), RoutingSpec.NONE);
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
        this.catalog = new Catalog(host, problems);
        List<Path> files = ManifestFinder.files(request, host);
        if (files.isEmpty()) {
            problems.error("There is no reeve.yaml or compose.yaml in " + request.directory()
                    + " or above. Write one, or name one with --file.");
            throw new InvalidManifestException(problems);
        }
        first = files.getFirst();
        origins = new DefinitionOrigins(request.directory(), host);
        files.forEach(origins::noteRead);
        sources = new ManifestSources(request, requireNonNullElse(first.getParent(), first), host, problems);
        if (files.stream().filter(file -> !parse(file, reader)).count() > 0) {
            throw new InvalidManifestException(problems);
        }
        name = ProjectName.of(request, sources, documents, problems);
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

    /** The project's name, which needs no more than the files' syntax to be right. */
    public String name() {
        if (name.isEmpty()) {
            throw new InvalidManifestException(problems);
        }
        return name;
    }

    /** The variables that reading the files has looked up so far. No other has any effect on what they say. */
    public Set<String> usedVariables() {
        return sources.usedVariables();
    }

    /** Validates everything, and resolves the targets with what they need; without targets, all that is enabled. */
    public Project project(List<String> targets) {
        return project(targets, null);
    }

    /** The same, with this runtime for each service that has an image. */
    public Project project(List<String> targets, @Nullable String runtime) {
        return project(targets, runtime, false);
    }

    /** The same, by a fleet's rules. */
    public Project projectForFleet(List<String> targets, @Nullable String runtime) {
        return project(targets, runtime, true);
    }

    private Project project(List<String> targets, @Nullable String runtime, boolean forFleet) {
        YamlFields top = top();
        YamlFields services = top.fields("services");
        SecretsReader secrets = new SecretsReader(top.fields("secrets"), name, sources, host);
        Map<String, YamlFields> fields = new LinkedHashMap<>();
        Map<String, YamlField> keys = new HashMap<>();
        for (YamlNode.Entry entry : services.entries()) {
            if (!entry.key().startsWith("x-")) {
                fields.put(
                        entry.key(),
                        withCatalogEntry(entry.key(), services.valueOf(entry)).completed(GatewayReader::probed));
                keys.put(entry.key(), services.keyOf(entry));
            }
        }
        if (fields.size() > MAX_SERVICES) {
            services.error("There are " + fields.size() + " services. The limit is 10,000.");
            throw new InvalidManifestException(problems);
        }
        ServiceGraph graph = new ServiceGraph(fields, problems);
        Set<String> selected = graph.select(targets, activeProfiles());
        Map<String, ServiceSpec> specs = read(
                fields,
                keys,
                new ServiceReader(
                        request,
                        Dialect.of(first),
                        sources,
                        host,
                        graph,
                        selected,
                        secrets,
                        new ContainerReader(name, top, sources, host, runtime)));
        RoutingSpec routing =
                new RoutesReader(fields, specs, new GatewayReader(sources, host, secrets)).read(top.fields("routes"));
        ContainerConflicts.check(specs, selected, fields);
        Map<String, ImageSource> otherBuilds = BuildContexts.check(specs, selected, fields);
        graph.checkConditions(
                specs,
                service ->
                        requireNonNull(fields.get(service)).field("healthcheck").isPresent());
        if (forFleet) {
            specs.replaceAll((service, spec) -> selected.contains(service)
                    ? FleetRules.apply(requireNonNull(fields.get(service)), spec, sources.directory())
                    : spec);
        }
        if (specs.values().stream().mapToInt(spec -> spec.policy().replicas()).sum() > PolicyReader.MAX_INSTANCES) {
            services.error("The replicas add up to more than the limit of 10,000.");
        }
        if (problems.hasErrors()) {
            throw new InvalidManifestException(problems);
        }
        List<ServiceSpec> chosen = specs.values().stream()
                .filter(spec -> selected.contains(spec.name()))
                .toList();
        return new Project(
                name,
                first,
                chosen,
                specs.keySet(),
                secrets.used(),
                uses,
                routing,
                problems.all(),
                otherBuilds,
                origins.outline(name, first, top.mapping(), routing));
    }

    private YamlFields withCatalogEntry(String service, YamlField field) {
        YamlFields own = field.fields();
        return own.get("use", catalog::entry)
                .flatMap(entry -> entry)
                .map(entry -> {
                    CatalogEntry.Expansion expansion = entry.expand(own);
                    uses.put(service, expansion.use());
                    return new YamlFields(field.path(), expansion.service(), problems);
                })
                .orElse(own);
    }

    private YamlFields top() {
        if (documents.isEmpty()) {
            problems.error(first + " is empty. List the services under 'services:'.");
            throw new InvalidManifestException(problems);
        }
        YamlNode.Mapping merged = new ManifestAssembler(host, problems, origins).of(documents, sources);
        YamlFields top = new YamlFields("", merged, problems);
        top.field("name").ifPresent(YamlField::text);
        List.of("services", "secrets", "volumes", "networks", "configs", "routes")
                .forEach(top::field);
        UnsupportedKeys.checkTop(top);
        Optional<RepositoryUse> _ = RepositoryUse.read(top); // it says where a server's node gets this directory from
        // A file that was cut short must not read as "remove everything"; `services: {}` says that on purpose.
        if (top.rejectUnknown() && top.field("services").isEmpty()) {
            problems.error(merged.position(), "There are no services. List them under 'services:'.");
        }
        return top;
    }

    private Map<String, ServiceSpec> read(
            Map<String, YamlFields> services, Map<String, YamlField> keys, ServiceReader reader) {
        Map<String, ServiceSpec> specs = new LinkedHashMap<>();
        long characters = 0;
        for (Map.Entry<String, YamlFields> service : services.entrySet()) {
            YamlField key = requireNonNull(keys.get(service.getKey()));
            if (!SERVICE_NAME.matcher(service.getKey()).matches()) {
                key.error(
                        Values.quote(service.getKey())
                                + " cannot name a service. Use up to 100 letters, digits, '_', '.' and '-', with neither of the last two first.");
            }
            ServiceSpec spec = reader.read(service.getKey(), key, service.getValue(), uses.get(service.getKey()));
            specs.put(spec.name(), spec);
            long length = spec.declared().entrySet().stream()
                    .mapToLong(value ->
                            value.getKey().length() + (long) value.getValue().length())
                    .sum();
            characters += length;
            problems.charge(SPEC_BYTES + length + spec.declared().size() * YamlNode.ESTIMATED_BYTES);
            if (characters > MAX_DECLARED_CHARACTERS) {
                key.error("With its env files expanded, the project passes the limit of 64 MB.");
            }
            if (characters > MAX_DECLARED_CHARACTERS || problems.isFull()) {
                throw new InvalidManifestException(problems);
            }
        }
        return specs;
    }

    private List<String> activeProfiles() {
        if (!request.profiles().isEmpty()) {
            return request.profiles();
        }
        return Arrays.stream(sources.variable("COMPOSE_PROFILES").orElse("").split(",", -1))
                .map(String::strip)
                .filter(profile -> !profile.isEmpty())
                .toList();
    }
}
