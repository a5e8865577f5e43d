package dev.reeve.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import dev.reeve.host.install.FileServer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Reproduces the behaviour of public registries with a mock. */
class RegistriesTest extends WithMockRegistry {
    private static final String MANIFEST = "/v2/app/manifests/1";
    private static final String CHALLENGE = "WWW-Authenticate";
    private static final String LOGIN = "YWRhOmh1bnRlcjI=";

    private Job pull(String name) {
        server.requests.clear();
        return box.begin("image pull " + registry.host() + "/" + name);
    }

    private static String bearer(FileServer issuer, String token) {
        return "Bearer realm=\""
                + issuer.put("/token", Json.write(Map.of("token", token)).getBytes(UTF_8)) + "\"";
    }

    /** Refuses both the HEAD request and the GET that follows it. */
    private void refuse(int status, String body, String... headers) {
        List.of("HEAD", "GET").forEach(_ -> server.answerOnceWith(MANIFEST, status, body, headers));
    }

    @Test
    void challengesAreAnsweredAndALoginStaysWithItsRegistry() throws IOException {
        MockRegistry.Pushed image = registry.push("app", "1", 1, OWN);
        box.write(".docker/config.json", Json.write(Map.of("auths", Map.of(registry.host(), Map.of("auth", LOGIN)))));
        String bearer = bearer(server, "own");

        server.answerOnce(MANIFEST, 401, CHALLENGE, bearer + ",service=\"r\",scope=\"*\", Basic realm=\"Forgejo\"");
        pull("app:1").exits(0);
        assertThat(server.requests).contains("/token 200 Basic " + LOGIN, image.layer() + " 200 Bearer own");
        assertThat(server.queries).containsExactly("service=r&scope=*");

        server.answerOnce(MANIFEST, 401, CHALLENGE, "Basic realm=\"first\"", CHALLENGE, bearer);
        pull("app:1").exits(0);
        assertThat(server.requests).endsWith("HEAD " + MANIFEST + " 200 Bearer own");
        assertThat(server.queries).endsWith("scope=repository%3Aapp%3Apull");

        server.answerOnce(MANIFEST, 401, CHALLENGE, bearer);
        server.answerOnceWith("/token", 401, "{\"details\":\"incorrect username or password\"}");
        assertThat(pull("app:1").exits(1).err()).contains("denied access to 'ada' (incorrect username or password)");

        refuse(404, "");
        List.of("probe", "root").forEach(_ -> server.answerOnce("/v2/", 401, CHALLENGE, "Basic realm=\"hidden\""));
        pull("app:1").exits(0);
        assertThat(server.requests).contains(MANIFEST + " 200 Basic " + LOGIN);

        try (FileServer behind = new FileServer()) {
            new MockRegistry(behind).push("app", "1", 1, OWN);
            server.answerOnce(MANIFEST, 401, CHALLENGE, bearer);
            server.answerOnce(MANIFEST, 307, "Location", behind.url(MANIFEST));
            behind.answerOnce(MANIFEST, 401, CHALLENGE, bearer(behind, "anonymous"));
            pull("app:1").exits(0);
            assertThat(behind.requests)
                    .containsExactly(
                            "HEAD " + MANIFEST + " 401", "/token 200", "HEAD " + MANIFEST + " 200 Bearer anonymous");
        }
    }

    @Test
    void aRefusalQuotesTheRegistryAndARateLimitIsExplained() {
        refuse(404, """
                {"errors":[{"code":"MANIFEST_UNKNOWN","message":"tag was\\ndeleted\\u001b[2J\\u001b]0;x\\u0007\\u202e"}]}""");
        assertThat(pull("app:1").exits(1).err()).contains("status 404 (MANIFEST_UNKNOWN: tag was deleted?]0;x??)");

        refuse(403, "<html><body>a page</body></html>", "Content-Type", "text/html");
        assertThat(pull("app:1").exits(1).err()).contains("status 403; it may need a login");

        String limit = "{\"errors\":[{\"code\":\"TOOMANYREQUESTS\",\"message\":\"pull rate limit reached\"}]}";
        refuse(429, limit, "RateLimit-Limit", "100;w=21600", "RateLimit-Remaining", "0;w=21600");
        assertThat(pull("app:1").exits(1).err())
                .contains("pull rate limit reached", "rate limit of 100 requests in 6h is used up", "may raise it")
                .doesNotContain("trying again");

        refuse(429, limit, "Retry-After", "7200");
        assertThat(pull("app:1").exits(1).err()).contains("is used up for another 2h");
    }

    @Test
    void aCachedImageNeedsNoGetAndADryRunReportsAMovedTag() {
        MockRegistry.Pushed first = registry.push("app", "first", 1, OWN);
        registry.pushIndex("app", "1", Map.of(OWN, first));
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

        registry.pushIndex("app", "1", Map.of(OWN, first, "s390x", registry.push("app", "other", 2, "s390x")));
        assertThat(box.reeve("up --pull --dry-run").out()).contains("unchanged");

        registry.push("app", "1", 3, OWN);
        String listing = "cd $REEVE_HOME/state/images; find . | sort; cat index.json";
        String before = box.shell(listing).out();
        Job dry = box.reeve("up --pull --dry-run");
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
