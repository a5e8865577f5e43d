package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.CondaTool;
import dev.reeve.base.json.Json;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.sources.ManifestFinder;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.spec.ImageSource;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.manifest.text.Problem;
import dev.reeve.manifest.text.Problems;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Reeve and {@code docker-compose config} agree on generated projects: on their values, and on which they refuse. */
class ComposeComparisonTest {
    private static final int FIRST = Integer.getInteger("compose.first", 0);
    private static final int SEEDS = Integer.getInteger("compose.seeds", 30);
    private static final int MAX_DIFFERENCES = 5;
    private static final String UNSET = "(unset)";

    /** A refusal has no values. */
    private record Reading(Map<String, String> values, String refusal) {
        String beyond(Reading other) {
            Map<String, String> own = new TreeMap<>(values);
            own.entrySet().removeAll(other.values.entrySet());
            return Json.write(values.isEmpty() ? refusal : own);
        }
    }

    @TempDir
    Path scratch;

    @Test
    void variablesAndEnvFilesMeanTheSame() throws IOException, InterruptedException {
        compare(FIRST, SEEDS);
    }

    @Test
    @Tag("lab")
    void soak() throws IOException, InterruptedException {
        compare(FIRST + SEEDS, 100);
    }

    private void compare(int first, int count) throws IOException, InterruptedException {
        Path compose = CondaTool.bin("docker-compose").resolve("docker-compose");
        List<String> differences = new ArrayList<>();
        int accepted = 0;
        for (int seed = first; seed < first + count && differences.size() < MAX_DIFFERENCES; seed++) {
            GeneratedProject project = new GeneratedProject(seed);
            Path directory = write(project, scratch.toRealPath().resolve(seed + "/shop"));
            Reading expected = byCompose(compose, project, directory);
            ManifestOptions request =
                    new ManifestOptions(directory, project.shell, project.named, project.envFiles, null, List.of());
            Reading actual = byReeve(request);
            if (expected.values().isEmpty() && !actual.values().isEmpty()) {
                // Compose reads .env a second time with its own results, which can reach an operand with a mistake.
                actual = byReeve(withOwnVariables(request));
            }
            if (!actual.values().equals(expected.values())) {
                differences.add("seed %d: Compose alone has %s, Reeve alone has %s, %s%n"
                        .formatted(seed, expected.beyond(actual), actual.beyond(expected), project));
            }
            accepted += expected.values().isEmpty() ? 0 : 1;
        }
        assertThat(differences).isEmpty();
        assertThat(accepted).as("projects whose values were compared").isGreaterThanOrEqualTo(count / 2);
    }

    /** Returns the directory to run in. */
    private static Path write(GeneratedProject project, Path root) throws IOException {
        for (Map.Entry<String, String> file : project.files.entrySet()) {
            Files.createDirectories(root.resolve(file.getKey()).getParent());
            Files.writeString(root.resolve(file.getKey()), file.getValue());
        }
        return root.resolve(project.directory).normalize();
    }

    private Reading byCompose(Path compose, GeneratedProject project, Path directory)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(compose.toString()));
        project.named.forEach(file -> command.add("--file=" + file));
        project.envFiles.forEach(file -> command.add("--env-file=" + file));
        command.addAll(List.of("config", "--format=json"));
        Path errors = scratch.resolve("errors");
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(directory.toFile()).redirectError(errors.toFile());
        builder.environment().clear();
        builder.environment().putAll(project.shell);
        builder.environment().put("HOME", scratch.toString());
        builder.environment().put("DOCKER_HOST", "unix://" + scratch.resolve("no.sock"));
        Process process = builder.start();
        // It doubles each dollar sign, so that its output is a Compose file again.
        String output = new String(process.getInputStream().readAllBytes(), UTF_8).replace("$$", "$");
        if (process.waitFor() != 0) {
            return new Reading(
                    Map.of(), new String(Files.readAllBytes(errors), UTF_8).replaceAll(".*level=warning.*\n", ""));
        }
        JsonNode config = Json.read(output, JsonNode.class);
        Map<String, String> values =
                new TreeMap<>(Map.of("name", config.get("name").asString()));
        config.get("services").forEachEntry((service, keys) -> {
            values.put(service, "runs");
            keys.path("environment")
                    .forEachEntry((name, value) ->
                            values.put(service + ".environment." + name, value.isNull() ? UNSET : value.asString()));
            keys.path("build")
                    .path("args")
                    .forEachEntry((name, value) -> values.put(service + ".args." + name, value.asString()));
        });
        return new Reading(values, "");
    }

    private ManifestOptions withOwnVariables(ManifestOptions request) {
        ManifestSources sources = new ManifestSources(
                request, ManifestFinder.files(request, host()).getFirst().getParent(), host(), new Problems());
        Map<String, String> shell = new TreeMap<>(request.environment());
        GeneratedProject.NAMES.forEach(name -> sources.variable(name).ifPresent(value -> shell.put(name, value)));
        return new ManifestOptions(request.directory(), shell, request.files(), request.envFiles(), null, List.of());
    }

    private ManifestHost host() {
        return new LocalHost(() -> scratch.resolve("catalog"));
    }

    private Reading byReeve(ManifestOptions request) {
        Project project;
        try {
            project = new Manifest(request, host()).project(List.of());
        } catch (InvalidManifestException refused) {
            return new Reading(
                    Map.of(),
                    refused.problems().stream()
                            .filter(problem -> problem.severity() == Problem.Severity.ERROR)
                            .toList()
                            .toString());
        }
        Map<String, String> values = new TreeMap<>(Map.of("name", project.name()));
        for (ServiceSpec spec : project.services()) {
            values.put(spec.name(), "runs");
            spec.process()
                    .environment()
                    .forEach((name, value) -> values.put(spec.name() + ".environment." + name, value));
            spec.process().unset().forEach(name -> values.put(spec.name() + ".environment." + name, UNSET));
            ImageSource.Build build = spec.requireContainer().image().build();
            if (build != null) {
                build.args().forEach((name, value) -> values.put(spec.name() + ".args." + name, value));
            }
        }
        return new Reading(values, "");
    }
}
