package dev.reeve.manifest.importing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.spec.ProcessSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Files in memory, in the directory {@code /shop}. The first is imported, and the manifest is then parsed. */
final class Sample {
    private static final Path DIRECTORY = Path.of("/shop");

    private final FakeHost host = new FakeHost();
    private final Set<Path> paths = new TreeSet<>();
    private final Map<String, String> environment = new HashMap<>();
    private final Path source;
    private Path target = DIRECTORY.resolve("reeve.yaml");

    Sample(String name, String text) {
        source = DIRECTORY.resolve(name);
        file(name, text);
    }

    Sample file(String name, String text) {
        host.file(name, text.getBytes(UTF_8));
        for (Path path = DIRECTORY.resolve(name); path != null; path = path.getParent()) {
            paths.add(path);
        }
        return this;
    }

    Sample variable(String name, String value) {
        environment.put(name, value);
        return this;
    }

    Sample into(String name) {
        target = DIRECTORY.resolve(name);
        return this;
    }

    ImportContext origin() {
        return new ImportContext(
                host,
                directory -> paths.stream()
                        .filter(path -> directory.equals(path.getParent()))
                        .toList(),
                DIRECTORY,
                environment,
                "box");
    }

    ImportResult imported() {
        return ImportResult.of(origin(), source, null, target);
    }

    ServiceSpec service(String name) {
        host.file(target.toString(), imported().manifest().getBytes(UTF_8));
        ManifestOptions request =
                new ManifestOptions(DIRECTORY, environment, List.of(target.toString()), List.of(), null, List.of("*"));
        return new Manifest(request, host)
                .project(List.of()).services().stream()
                        .filter(spec -> spec.name().equals(name))
                        .findFirst()
                        .orElseThrow();
    }

    ProcessSpec process(String name) {
        return service(name).process();
    }

    List<String> arguments(String name) {
        return process(name).command().arguments();
    }

    /** Returns each warning as its line, kind and key. Omits those about the whole file. */
    List<String> notes() {
        return imported().notes().stream()
                .filter(note -> !note.key().matches("environment|exits"))
                .map(note -> note.file() + ":" + note.line() + " " + Values.name(note.kind()) + " " + note.key())
                .toList();
    }

    List<String> errors() {
        return catchThrowableOfType(InvalidManifestException.class, this::imported).problems().stream()
                .map(problem ->
                        (problem.position() == null ? "" : problem.position().line() + " ") + problem.message())
                .toList();
    }
}
