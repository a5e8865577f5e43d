package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problem;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Files in memory, in the directory {@code /shop}. */
public final class FakeHost implements ManifestHost {
    private final Map<Path, byte[]> files = new HashMap<>();
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> named = new ArrayList<>();
    private final List<String> profiles = new ArrayList<>();
    private Path directory = Path.of("/shop");

    public static FakeHost withManifest(String yaml) {
        return new FakeHost().file("reeve.yaml", yaml);
    }

    /** A project whose one service, {@code web}, has a command and these keys in flow style. */
    static FakeHost withKeys(String keys) {
        return withManifest("services:\n  web: {command: serve, " + keys + "}\n");
    }

    FakeHost file(String name, String text) {
        return file(name, text.getBytes(UTF_8));
    }

    public FakeHost file(String name, byte[] bytes) {
        files.put(Path.of("/shop").resolve(name), bytes);
        return this;
    }

    FakeHost variable(String name, String value) {
        environment.put(name, value);
        return this;
    }

    FakeHost named(String... names) {
        named.addAll(List.of(names));
        return this;
    }

    FakeHost profile(String name) {
        profiles.add(name);
        return this;
    }

    FakeHost from(String path) {
        directory = Path.of(path);
        return this;
    }

    public Project load(String... targets) {
        return new Manifest(new ManifestOptions(directory, environment, named, List.of(), null, profiles), this)
                .project(List.of(targets));
    }

    public Project loadForFleet() {
        return new Manifest(new ManifestOptions(directory, environment, named, List.of(), null, profiles), this)
                .projectForFleet(List.of(), null);
    }

    ServiceSpec service(String name) {
        return load().services().stream()
                .filter(spec -> spec.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    ServiceSpec web() {
        return service("web");
    }

    /** Each as its place and its message. */
    List<String> errors(String... targets) {
        InvalidManifestException invalid = catchThrowableOfType(InvalidManifestException.class, () -> load(targets));
        assertThat(invalid).as("a refusal").isNotNull();
        return invalid.problems().stream()
                .filter(problem -> problem.severity() == Problem.Severity.ERROR)
                .map(problem -> (problem.position() == null ? "" : problem.position() + " ") + problem.message())
                .toList();
    }

    @Override
    public boolean exists(Path file) {
        return files.containsKey(file);
    }

    @Override
    public Path canonical(Path file) {
        return file.normalize();
    }

    @Override
    public byte[] read(Path file, int limit) throws IOException {
        if (!exists(file)) {
            throw new IOException("no such file or directory");
        }
        return Arrays.copyOf(files.get(file), Math.min(limit, files.get(file).length));
    }

    @Override
    public List<Path> catalogFiles() {
        return files.keySet().stream()
                .filter(file -> file.startsWith("/shop/catalog"))
                .sorted()
                .toList();
    }

    @Override
    public Optional<String> checkUser(String user) {
        return user.startsWith("ghost") ? Optional.of("There is no such user.") : Optional.empty();
    }
}
