package dev.reeve.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.reeve.base.json.Json;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.ReadContext;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaGenerator;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import dev.reeve.manifest.text.YamlReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What follows from one declaration, shown on a key that no manifest has. */
class KeyDeclarationTest {
    private final Problems problems = new Problems();
    private final KeySet<Duration> keys = new KeySet<>("service");
    private final Key<Duration> linger = keys.key("linger", ValueType.DURATION)
            .doc("How long it lingers.")
            .onlyFor(Runtimes.PROCESS)
            .restarts()
            .prints(duration -> duration);

    private Section service(boolean usesImage) {
        YamlNode node = SourceFile.decode("reeve.yaml", "linger: 90s".getBytes(UTF_8), problems)
                .flatMap(file -> YamlReader.read(file, problems))
                .orElseThrow()
                .getFirst();
        Path directory = Path.of("/shop");
        ManifestOptions options = new ManifestOptions(directory, Map.of(), List.of(), List.of(), null, List.of());
        ReadContext project =
                new ReadContext("shop", new ManifestSources(options, directory, new FakeHost(), problems), null);
        return Section.root(
                new YamlField("services.web", node, problems).fields(),
                keys,
                project.forService("web", true, usesImage, null));
    }

    @Test
    void readingAKeyThatRestartsRecordsItOnce() {
        Section service = service(false);

        assertThat(List.of(service.value(linger), service.value(linger))).containsOnly(Duration.ofSeconds(90));
        assertThat(service.context().declared().close()).isEqualTo(Map.of("linger", "90000ms"));
    }

    @Test
    void itCannotBeReadTooLateToBeRecorded() {
        Section service = service(false);
        service.context().declared().close();

        assertThatIllegalStateException().isThrownBy(() -> service.get(linger)).withMessageContaining("linger");
    }

    @Test
    void itIsRefusedForAnotherRuntime() {
        service(false).finish();
        assertThat(problems.all()).isEmpty();

        service(true).finish();
        assertThat(problems.all()).singleElement().asString().contains("services.web.linger", "for a process");
    }

    @Test
    void itIsPrintedAndHasASchema() {
        JsonNode schema = Json.read(Json.write(SchemaGenerator.generate("Test", "A test.", keys)), JsonNode.class);

        assertThat(keys.print(Duration.ofSeconds(90))).isEqualTo(Map.of("linger", "1m30s"));
        assertThat(schema.at("/properties/linger/description").asString())
                .isEqualTo("How long it lingers. Only for host processes.");
        assertThat(schema.at("/properties/linger/$ref").asString()).isEqualTo("#/definitions/duration");
    }

    @Test
    void aKeyCannotRelyOnAParentThatRecordsNothing() {
        KeySet<Void> nested = new KeySet<>("nested");
        nested.unprintedField("lost", ValueType.BOOLEAN, "Nothing records it.");

        assertThatIllegalStateException()
                .isThrownBy(() -> keys.key("parent", ValueType.section(nested))
                        .doc("A mapping.")
                        .nestedKeysDecide())
                .withMessageContaining("lost must declare its own effect");
    }
}
