package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.loading.FleetSpecValidator;
import dev.reeve.manifest.spec.FleetSpecs;
import dev.reeve.manifest.spec.ServiceSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FleetKeysTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            placement: {on_lost: repalce}                    | Did you mean 'replace'
            placement: {lables: {a: b}}                      | Did you mean 'labels'
            placement: {constraints: [zone]}                 | is not a constraint
            placement: {constraints: [node.role == manager]} | node.hostname
            placement: {labels: {a: 'b c'}}                  | cannot be a label's name or value
            """)
    void aMistakeInAPlacementIsNamed(String keys, String words) {
        assertThat(FakeHost.withKeys(keys).errors()).singleElement().asString().contains(words);
    }

    @Test
    void aChangeOfPlacementRestartsNothing() {
        assertThat(FakeHost.withKeys("placement: {node: a, on_lost: wait}")
                        .web()
                        .changesSince(FakeHost.withKeys("placement: {node: b}").web()))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            build: .                                                     | Nodes do not build images
            image: a, volumes: [data:/a], placement: {on_lost: replace}  | can only be 'wait'
            image: a, networks: [outer]                                  | A fleet isolates its projects
            image: a, networks: [fixed]                                  | its own subnet
            """)
    void singleMachineFeaturesAreRefused(String keys, String words) {
        ServiceSpec spec = FakeHost.withManifest("services: {web: {" + keys + "}}\nvolumes: {data: }\n"
                        + "networks: {outer: {external: true}, fixed: {ipam: {config: [{subnet: 10.9.0.0/24}]}}}")
                .web();

        assertThatThrownBy(() -> FleetSpecValidator.check("shop", spec))
                .hasMessageStartingWith("web cannot run in a fleet.")
                .hasMessageContaining(words);
    }

    @Test
    void aProcessInheritsNeitherTheCallersDirectoryNorVariables() {
        ServiceSpec spec = FleetSpecs.portable(FakeHost.withKeys("user: nobody")
                .variable("HOME", "/home/ada")
                .loadForFleet()
                .services()
                .getFirst());

        assertThat(spec.process().workingDir()).isEqualTo("/");
        assertThat(spec.process().inherited()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            mem_limit: 0                               | a fleet places each instance by its memory
            deploy: {resources: {limits: {memory: 0}}} | a fleet places each instance by its memory
            working_dir: .                             | does not go to the nodes
            """)
    void valuesThatAFleetWouldOverrideAreRefusedOnlyInAFleet(String keys, String words) {
        FakeHost host = FakeHost.withKeys(keys);

        assertThat(host.load().services()).hasSize(1);
        assertThatThrownBy(host::loadForFleet)
                .isInstanceOfSatisfying(
                        InvalidManifestException.class,
                        invalid -> assertThat(invalid.problems())
                                .singleElement()
                                .asString()
                                .contains(words));
    }

    @Test
    void anExplicitWorkingDirectoryIsKeptEvenIfItIsTheManifests() {
        FakeHost host = FakeHost.withManifest("include: [more.yaml]\nservices: {web: {command: a, working_dir: /shop}}")
                .file("more.yaml", "services: {other: {command: a}}");

        assertThat(host.loadForFleet().services())
                .map(spec -> spec.name() + " " + spec.process().workingDir())
                .containsExactlyInAnyOrder("web /shop", "other /");
    }
}
