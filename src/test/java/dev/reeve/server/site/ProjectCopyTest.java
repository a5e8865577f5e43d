package dev.reeve.server.site;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.host.loader.LocalHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProjectCopyTest {
    private final List<String> warnings = new ArrayList<>();
    private FakeMachines machines;
    private Path project;
    private Path copy;

    @BeforeEach
    void createProject(@TempDir Path root) throws IOException {
        machines = FakeMachines.in(root.toRealPath());
        project = machines.write("app/compose.yaml", "services: {a: {image: a, volumes: ['./rw:/rw', './ro:/ro:ro']}}")
                .getParent();
        copy = machines.root().resolve("box/.local/share/reeve/projects" + project);
    }

    @Test
    void ignoredFilesAreCopiedOnlyIfTheManifestReadsThem() throws Exception {
        for (String name : List.of(".env", "cache", "two\nlines", "nested/file")) {
            machines.write("app/" + name, "");
        }
        machines.write("app/.gitignore", ".env\ncache\n");
        machines.local()
                .at("git")
                .shell("git init -q app && git init -q app/nested")
                .text();

        send(Set.of(project.resolve(".env")));

        try (Stream<Path> files = Files.walk(copy)) {
            assertThat(files.filter(Files::isRegularFile)
                            .map(file -> copy.relativize(file).toString()))
                    .containsExactlyInAnyOrder("compose.yaml", ".gitignore", ".env", "two\nlines", "nested/file");
        }
    }

    @Test
    void aWritableBindMountIsCopiedOnlyOnce() throws Exception {
        for (String text : List.of("first", "second")) {
            machines.write("app/rw/file", text);
            machines.write("app/ro/file", text);
            send(Set.of());
        }

        assertThat(copy.resolve("rw/file")).hasContent("first");
        assertThat(copy.resolve("ro/file")).hasContent("second");
        assertThat(warnings).singleElement().asString().startsWith(project.resolve("rw") + " is not copied again");
    }

    private void send(Set<Path> manifestFiles) throws Exception {
        ManifestOptions options = new ManifestOptions(project, Map.of(), List.of(), List.of(), null, List.of());
        List<ServiceSpec> services = new Manifest(options, new LocalHost(() -> project.resolve("catalog")))
                .project(List.of())
                .services();
        new ProjectCopy(machines.local(), machines.local().at("box"), project, services, manifestFiles, warnings::add)
                .send();
    }
}
