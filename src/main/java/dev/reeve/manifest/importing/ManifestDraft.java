package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The manifest under construction, with its warnings and errors. */
final class ManifestDraft {
    static final int MAX_COPIES = 1000;
    private static final int MAX_NAME_STEM = 90;

    private final ImportContext context;
    private final Path directory;
    private final Problems problems = new Problems();
    private final Set<ImportWarning> warnings = new LinkedHashSet<>();
    private final Set<String> names = new HashSet<>();
    private final List<ServiceDraft> services = new ArrayList<>();
    private final Map<String, String> environment;
    private @Nullable String project;

    /** {@code directory} is where the manifest will be written. */
    ManifestDraft(ImportContext context, Path directory) {
        this.context = context;
        this.directory = directory;
        this.environment = new HashMap<>(context.environment());
    }

    ImportContext context() {
        return context;
    }

    Problems problems() {
        return problems;
    }

    List<ServiceDraft> services() {
        return services;
    }

    Optional<String> project() {
        return Optional.ofNullable(project);
    }

    void nameProject(String name) {
        project = name;
    }

    /** Supplies a placeholder for a variable that the check needs, and that the user has been asked to set. */
    void assumeSet(String variable) {
        environment.put(variable, "true");
    }

    /** The variables for checking the manifest. */
    Map<String, String> environment() {
        return environment;
    }

    List<ImportWarning> warnings() {
        return warnings.stream()
                .sorted(Comparator.comparing(ImportWarning::file).thenComparingInt(ImportWarning::line))
                .toList();
    }

    void leftOut(SourcePosition at, String key, String reason) {
        warnings.add(new ImportWarning(ImportWarning.Kind.LEFT_OUT, at.file().name(), at.line(), key, reason));
    }

    void changed(SourcePosition at, String key, String reason) {
        warnings.add(new ImportWarning(ImportWarning.Kind.CHANGED, at.file().name(), at.line(), key, reason));
    }

    Optional<SourceFile> read(Path file, @Nullable SourcePosition namedAt) {
        String name = context.nameOf(file);
        Optional<byte[]> bytes = context.host().readSource(file, name, namedAt, problems);
        return bytes.flatMap(content -> SourceFile.decode(name, content, problems));
    }

    Optional<SourceFile> readIfExists(Path file) {
        return context.host().exists(file) ? read(file, null) : Optional.empty();
    }

    /** Expands {@link InterpolatedText} with the caller's variables. */
    String resolve(String text) {
        return InterpolatedText.resolve(text, context.environment());
    }

    /** Returns a YAML file's first document, or empty if it has none or is invalid. */
    Optional<YamlNode.Mapping> mapping(SourceFile source, String advice) {
        List<YamlNode> documents = YamlReader.read(source, problems).orElse(List.of()).stream()
                .filter(document -> !(document instanceof YamlNode.Empty))
                .toList();
        documents.stream()
                .skip(1)
                .forEach(further -> leftOut(further.position(), "---", "Only a file's first document counts."));
        if (!documents.isEmpty() && !(documents.getFirst() instanceof YamlNode.Mapping)) {
            problems.error(documents.getFirst().position(), "This is not a mapping. " + advice);
            return Optional.empty();
        }
        return documents.stream().findFirst().map(YamlNode.Mapping.class::cast);
    }

    /**
     * Adds the copies of one process, and returns their services. Identical copies become one service with a {@code
     * scale}. Otherwise each becomes a separate service.
     */
    List<ServiceDraft> add(String name, SourcePosition at, List<ServiceDraft> copies) {
        ServiceDraft first = copies.getFirst();
        boolean identical = copies.stream().allMatch(copy -> copy.keys().equals(first.keys()));
        if (identical && copies.size() > 1) {
            first.set(ServiceDraft.ServiceKey.SCALE, copies.size());
        }
        List<ServiceDraft> added = identical ? List.of(first) : copies;
        for (ServiceDraft service : added) {
            service.rename(uniqueName(identical ? name : service.name(), at));
            if (!service.equals(first)) {
                service.copies(first);
            }
            services.add(service);
        }
        if (!identical) {
            changed(at, name, "Its copies differ, so each is a service: " + ServiceDraft.names(added) + ".");
        }
        return added;
    }

    private String uniqueName(String wanted, SourcePosition at) {
        // A manifest ignores the keys that begin with x-.
        String allowed = Normalizer.normalize(wanted, Normalizer.Form.NFD)
                .replaceAll("\\p{M}|[^\\w.-]+$", "")
                .replaceAll("[^\\w.-]+", "-")
                .replaceFirst("^[.-]+", "")
                .replaceFirst("^x-", "x_");
        String stem = allowed.isEmpty() ? "service" : allowed.substring(0, Math.min(allowed.length(), MAX_NAME_STEM));
        String name = stem;
        for (int number = 2; !names.add(name); number++) {
            name = stem + "-" + number;
        }
        if (!name.equals(wanted)) {
            String cause = stem.equals(wanted) ? "Another service has this name" : "A service cannot have this name";
            changed(at, wanted, cause + ", so it is " + Values.quote(name) + ".");
        }
        return name;
    }

    /** Converts a path relative to {@code base} into {@link InterpolatedText} for the manifest. */
    String path(Path base, String text) {
        if (text.startsWith("${")) {
            return text;
        }
        Path here = Path.of(InterpolatedText.literal(directory.toString()));
        Path path =
                Path.of(InterpolatedText.literal(base.toString())).resolve(text).normalize();
        boolean belowRoot = here.getNameCount() > 0;
        Path nearby = belowRoot && !text.startsWith("/") ? here.getRoot().resolve(here.getName(0)) : here;
        String result = (belowRoot && path.startsWith(nearby) ? here.relativize(path) : path).toString();
        return result.isEmpty() ? "." : result.startsWith("~") ? "./" + result : result;
    }
}
