package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.base.value.ByteSize;
import dev.reeve.manifest.keys.TopLevelKeys;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.RestartPolicy;
import dev.reeve.manifest.spec.ServiceSpec;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class DialectTest {
    private static final String PROJECT = """
            services:
              capped: {image: box, mem_limit: 2g}
              reserved: {image: box, restart: always, deploy: {resources: {limits: {memory: 2g}, reservations: {memory: 1g}}}}
              machine: {image: box, runtime: microvm, mem_limit: 2g}
              tool: {x-reeve: {runtime: process}, command: a 'b c', shell: false, stdin_open: true, stop_as_group: true, mem_reservation: 1g}
            """;

    private static FakeHost file(String name, String text) {
        return new FakeHost().file(name, text.getBytes(UTF_8)).named(name);
    }

    private static List<Long> reservedGigabytes(List<ServiceSpec> specs) {
        return specs.stream().map(spec -> spec.limits().reservedBytes() >> 30).toList();
    }

    @Test
    void theNameOfTheFirstFileDecides() {
        assertThat(List.of(
                        "compose.yml",
                        "docker-compose.prod.yaml",
                        "Compose.json",
                        "specs/shop-compose/" + Dialect.DEPLOYED_SPEC))
                .allMatch(name -> Dialect.of(Path.of(name)) == Dialect.COMPOSE);
        assertThat(List.of("reeve.yaml", "compose/reeve.yaml", "specs/shop/" + Dialect.DEPLOYED_SPEC))
                .allMatch(name -> Dialect.of(Path.of(name)) == Dialect.REEVE);
        assertThat(file("reeve.yaml", "services: {a: {image: box}}")
                        .file("compose.yaml", "services: {b: {command: id}}")
                        .named("compose.yaml")
                        .service("b")
                        .policy()
                        .restart())
                .isEqualTo(RestartPolicy.SERVICE_DEFAULT);
    }

    @Test
    void aComposeProjectRunsOnTheHostOnlyWithRuntimeProcess() {
        FakeHost host = new FakeHost()
                .file(
                        "compose.yaml",
                        "include: [more.yaml]\nservices: {app: {image: box}, child: {extends: {file: more.yaml, service: included}}, base: {command: id, profiles: [never]}}")
                .file("compose.override.yaml", "services: {stale: {command: id}}")
                .file("more.yaml", "services: {included: {command: id}}");

        assertThat(host.errors().toString())
                .contains(
                        "'stale' has neither an image",
                        "'included' has neither",
                        "'child' has neither",
                        "runtime: process")
                .doesNotContain("'base'");
    }

    @Test
    void onlyReservationsReserveExceptInMicrovmsAndFleets() {
        FakeHost compose = file("compose.yaml", PROJECT);

        assertThat(reservedGigabytes(compose.load().services())).containsExactly(0L, 1L, 2L, 1L);
        assertThat(reservedGigabytes(file("reeve.yaml", PROJECT).load().services()))
                .containsExactly(2L, 1L, 2L, 1L);
        assertThat(reservedGigabytes(compose.loadForFleet().services().stream()
                        .map(spec -> FleetSpecs.withDefaultMemory(spec, ByteSize.parse("3g")))
                        .toList()))
                .containsExactly(2L, 2L, 2L, 3L);
        assertThat(FakeHost.withKeys("mem_limit: 1g, mem_reservation: 2g")
                        .errors()
                        .toString())
                .contains("more than the memory limit");
    }

    @Test
    void theDefaultsRestartNothingAndTheResolvedFormMeansTheSameUnderAnyName() {
        List<String> names = List.of("compose.yaml", "reeve.yaml");
        assertThat(file("compose.yaml", PROJECT).load().services().stream()
                        .map(ServiceSpec::declared)
                        .toList())
                .isEqualTo(file("reeve.yaml", PROJECT).load().services().stream()
                        .map(ServiceSpec::declared)
                        .toList());
        assertThat(file("compose.yaml", PROJECT).service("capped").policy().restart())
                .isEqualTo(RestartPolicy.NEVER.with(RestartPolicy.Rerun.UP));
        for (String source : names) {
            Project project = file(source, PROJECT).load();
            for (String saved : names) {
                assertThat(file(saved, Json.write(TopLevelKeys.print(project)))
                                .load()
                                .services())
                        .as("%s saved as %s", source, saved)
                        .usingRecursiveComparison()
                        .ignoringFields("declared")
                        .isEqualTo(project.services());
            }
        }
    }

    @Test
    void anOpenInputThatTheReleaseIgnoredRestartsNothing() {
        ServiceSpec plain = FakeHost.withKeys("").service("web");
        ServiceSpec open = FakeHost.withKeys("stdin_open: true").service("web");
        ServiceSpec stored = Json.read(Json.write(plain).replace(",\"open_input\":false", ""), ServiceSpec.class);

        assertThat(open.changesSince(stored)).isEmpty();
        assertThat(open.changesSince(plain)).containsExactly("stdin_open");
    }
}
