package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.io.IOException;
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

/** The manifest while it is being made, with all that there is to say about it. */
final class ManifestDraft {
    static final int MAX_COPIES = 1000;
    private static final int MAX_NAME_STEM = 90;

    private final ImportContext origin;
    private final Path directory;
    private final Problems problems = new Problems();
    private final Set<ImportWarning> notes = new LinkedHashSet<>();
    private final Set<String> names = new HashSet<>();
    private final List<ServiceDraft> services = new ArrayList<>();
    private final Map<String, String> assumed = new HashMap<>();
    private @Nullable String project;

    /** {@code directory} is where the manifest will lie. */
    ManifestDraft(ImportContext origin, Path directory) {
        this.origin = origin;
        this.directory = directory;
    }

    ImportContext origin() {
        return origin;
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

    /** For a variable without which the manifest cannot be checked, and which the user has been told to set. */
    void assumeSet(String variable) {
        assumed.put(variable, "true");
    }

    /** The variables to check the manifest with. */
    Map<String, String> environment() {
        Map<String, String> all = new HashMap<>(origin.environment());
        all.putAll(assumed);
        return all;
    }

    /** In reading order within each file. */
    List<ImportWarning> notes() {
        return notes.stream()
                .sorted(Comparator.comparing(ImportWarning::file).thenComparingInt(ImportWarning::line))
                .toList();
    }

    void leftOut(SourcePosition at, String key, String reason) {
        notes.add(new ImportWarning(ImportWarning.Kind.LEFT_OUT, at.file().name(), at.line(), key, reason));
    }

    void changed(SourcePosition at, String key, String reason) {
        notes.add(new ImportWarning(ImportWarning.Kind.CHANGED, at.file().name(), at.line(), key, reason));
    }

    Optional<SourceFile> read(Path file, @Nullable SourcePosition namedAt) {
        String name = origin.nameOf(file);
        try {
            return SourceFile.decode(name, origin.host().read(file, SourceFile.MAX_BYTES + 1), problems);
        } catch (IOException unreadable) {
            problems.error(namedAt, "Cannot read " + name + ": " + unreadable.getMessage() + ".");
            return Optional.empty();
        }
    }

    /** A YAML file's first document; empty if it has none, or after a mistake. */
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
     * Adds the copies of one process, and returns the services that stand for them: one with a {@code scale} if they are
     * alike, and otherwise each under its own name.
     */
    List<ServiceDraft> add(String name, SourcePosition at, List<ServiceDraft> copies) {
        ServiceDraft first = copies.getFirst();
        boolean alike = copies.stream().allMatch(copy -> copy.keys().equals(first.keys()));
        if (alike && copies.size() > 1) {
            first.set(ServiceDraft.Key.SCALE, copies.size());
        }
        List<ServiceDraft> added = alike ? List.of(first) : copies;
        for (ServiceDraft service : added) {
            service.rename(claim(alike ? name : service.name(), at));
            if (!service.equals(first)) {
                service.copies(first);
            }
            services.add(service);
        }
        if (!alike) {
            changed(at, name, "Its copies differ, so each is a service: " + ServiceDraft.names(added) + ".");
        }
        return added;
    }

    private String claim(String wanted, SourcePosition at) {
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
            changed(
                    at,
                    wanted,
                    (stem.equals(wanted) ? "Another service has this name" : "A service cannot have this name")
                            + ", so it is " + Values.quote(name) + ".");
        }
        return name;
    }

    /** A path of the source's, which starts in {@code base}, as the manifest must spell it. It is {@link InterpolatedText} text. */
    String path(Path base, String text) {
        if (text.startsWith("${")) {
            return text;
        }
        Path here = Path.of(InterpolatedText.literal(directory.toString()));
        Path path =
                Path.of(InterpolatedText.literal(base.toString())).resolve(text).normalize();
        boolean near = path.startsWith(here)
                || (!text.startsWith("/")
                        && here.getNameCount() > 0
                        && path.startsWith(here.getRoot().resolve(here.getName(0))));
        String spelt = (near && here.getNameCount() > 0 ? here.relativize(path) : path).toString();
        return spelt.isEmpty() ? "." : spelt.startsWith("~") ? "./" + spelt : spelt;
    }
}
