package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.reeve.manifest.settings.Site;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SiteKeysTest {
    private static Site read(String yaml) throws IOException {
        return Site.read(Path.of("/shop/site.yaml"), new FakeHost().file("site.yaml", yaml));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            nodes: {a: {spec: web}}                                              | 'address' is missing
            nodes: {a: {address: a}}                                             | Give it a spec
            nodes: {a: {address: -oProxyCommand=x, spec: web}}                   | cannot name a machine
            nodes: {a: {address: a, spec: ../web}}                               | cannot name a spec
            nodes: {a: {address: a, spec: web, mode: poll}}                      | pull
            nodes: {a: {address: a, nodes: {a: {address: b, spec: web}}}}        | Another node is called
            nodes: {a: {adress: a, spec: web}}                                   | Did you mean 'address'
            {server: "http://hub", nodes: {a: {address: a, spec: web}}}          | not a server's address
            server: hub                                                          | There are no machines
            """)
    void mistakesAreNamed(String yaml, String message) {
        assertThatThrownBy(() -> read(yaml))
                .isInstanceOf(InvalidManifestException.class)
                .hasMessageContaining(message);
    }

    @Test
    void defaultsReachEveryDepthButTheSitesServerOnlyItsTopNodes() throws IOException {
        Site site = read(
                "{server: 'hub:8443', defaults: {spec: web, mode: push}, nodes: {a: {address: a, spec: db, nodes: {b: {address: b}}}}}");
        Site below = site.nodes().getFirst().below();

        assertThat(site.server()).isEqualTo(new ServerAddress("hub", 8443));
        assertThat(below.server().isLoopbackOrWildcard()).isTrue();
        assertThat(below.nodes().getFirst().mode()).isEqualTo(Site.Mode.PUSH);
        assertThat(site.specs()).containsExactly("db", "web");
    }
}
