package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

/** Checks which requests {@code up} sends to a registry. {@code RegistryClientTest} covers logins and refusals. */
class RegistriesTest extends MockRegistryFixture {
    private static final String MANIFEST = "/v2/app/manifests/1";

    private TestProcess pull(String name) {
        server.requests.clear();
        return box.startReeve("image pull " + registry.host() + "/" + name);
    }

    @Test
    void aCachedImageNeedsNoGetAndADryRunReportsAMovedTag() {
        MockRegistry.Pushed first = registry.push("app", "first", 1, HOST_ARCHITECTURE);
        registry.pushIndex("app", "1", Map.of(HOST_ARCHITECTURE, first));
        box.up("web: {image: '" + registry.host() + "/app:1', network_mode: none, scale: 0}");

        server.requests.clear();
        assertThat(box.reeve("up --pull --dry-run").out()).contains("unchanged");
        assertThat(box.reeve("up --pull").out()).contains("nothing changed");
        assertThat(server.requests)
                .filteredOn(line -> line.contains("/app/"))
                .containsOnly("HEAD " + MANIFEST + " 200");

        server.answerOnce(MANIFEST, 405);
        pull("app:1").exits(0);
        server.givesDigests = false;
        pull("app:1").exits(0);
        assertThat(server.requests).containsSequence("HEAD " + MANIFEST + " 200", MANIFEST + " 200");
        server.givesDigests = true;

        registry.pushIndex(
                "app", "1", Map.of(HOST_ARCHITECTURE, first, "s390x", registry.push("app", "other", 2, "s390x")));
        assertThat(box.reeve("up --pull --dry-run").out()).contains("unchanged");

        registry.push("app", "1", 3, HOST_ARCHITECTURE);
        String listing = "cd $REEVE_HOME/state/images; find . | sort; cat index.json";
        String before = box.shell(listing).out();
        TestProcess dry = box.reeve("up --pull --dry-run");
        assertThat(dry.out()).contains("contents of image");
        assertThat(dry.err()).contains("app:1 has moved");
        assertThat(box.shell(listing).out()).isEqualTo(before);
        assertThat(box.reeve("up --dry-run").out()).contains("unchanged");
        assertThat(box.reeve("up --pull web").err()).contains("changed: contents of image");
    }

    @Test
    void eachVariantOfArmGetsItsOwnImageThoughNoConfigurationNamesOne() {
        MockRegistry.Pushed six = registry.push("app", "six", 1, "arm");
        MockRegistry.Pushed seven = registry.push("app", "seven", 2, "arm");
        registry.pushIndex("app", "1", Map.of("arm/v6", six, "arm/v7", seven));
        String service =
                "%s: {image: '" + registry.host() + "/app:%s', platform: linux/arm/%s, network_mode: none, scale: 0}\n";

        box.up(service.formatted("old", "1", "v6"));
        assertThat(server.requests).contains(six.layer() + " 200").doesNotContain(seven.layer() + " 200");
        box.up(service.formatted("old", "1", "v6")
                + service.formatted("newer", "1", "v8")
                + service.formatted("alone", "seven", "v7"));
        assertThat(box.reeve("image ls --json").out()).contains("linux/arm/v6");
        assertThat(server.requests).contains(seven.layer() + " 200");

        server.requests.clear();
        assertThat(box.reeve("up").out()).contains("nothing changed");
        assertThat(server.requests).isEmpty();
        assertThat(box.reeve("up --pull").out()).contains("nothing changed");
        assertThat(server.requests)
                .filteredOn(line -> line.contains("/app/"))
                .isNotEmpty()
                .allMatch(line -> line.startsWith("HEAD"));
    }
}
