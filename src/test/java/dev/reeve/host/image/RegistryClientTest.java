package dev.reeve.host.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.reeve.base.download.DownloadListener;
import dev.reeve.base.json.Json;
import dev.reeve.host.install.FileServer;
import dev.reeve.manifest.settings.AgentSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reproduces the logins and refusals of public registries with a mock. */
class RegistryClientTest {
    private static final String MANIFEST = "/v2/app/manifests/1";
    private static final byte[] DOCUMENT = "{}".getBytes(UTF_8);
    private static final String CHALLENGE = "WWW-Authenticate";
    private static final String LOGIN = "YWRhOmh1bnRlcjI=";

    @TempDir
    Path directory;

    private FileServer server;
    private String host;

    @BeforeEach
    void serve() throws IOException {
        server = new FileServer();
        server.put(MANIFEST, DOCUMENT);
        host = server.url("").substring("http://".length());
    }

    @AfterEach
    void stopServing() {
        server.close();
    }

    private RegistryClient open() {
        RegistryCredentials credentials = new RegistryCredentials(Map.of("DOCKER_CONFIG", directory.toString()), null);
        return new RegistryClient(host, "app", AgentSettings.DEFAULT, credentials, DownloadListener.NONE);
    }

    /** Asks for the digest, and falls back to the manifest, as a pull does. */
    private void resolveTag() throws IOException, InterruptedException {
        try (RegistryClient client = open()) {
            if (client.digest("1").isEmpty()) {
                client.manifest("1");
            }
        }
    }

    private void saveLogin() throws IOException {
        Files.writeString(
                directory.resolve("config.json"), Json.write(Map.of("auths", Map.of(host, Map.of("auth", LOGIN)))));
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
    void aBearerChallengeIsAnsweredAndItsTokenIsReusedForBlobs() throws IOException, InterruptedException {
        saveLogin();
        Blob layer = new Blob("sha256:" + FileServer.sha256(DOCUMENT), DOCUMENT.length);
        server.put("/v2/app/blobs/" + layer.digest(), DOCUMENT);
        server.answerOnce(
                MANIFEST,
                401,
                CHALLENGE,
                bearer(server, "own") + ",service=\"r\",scope=\"*\", Basic realm=\"Forgejo\"");

        try (RegistryClient client = open()) {
            client.digest("1");
            client.fetch(layer, directory.resolve("layer"));
        }

        assertThat(server.requests)
                .contains("/token 200 Basic " + LOGIN, "/v2/app/blobs/" + layer.digest() + " 200 Bearer own");
        assertThat(server.queries).containsExactly("service=r&scope=*");
    }

    @Test
    void bearerIsPreferredToBasicAndTheScopeDefaultsToPull() throws IOException, InterruptedException {
        saveLogin();
        server.answerOnce(MANIFEST, 401, CHALLENGE, "Basic realm=\"first\"", CHALLENGE, bearer(server, "own"));

        resolveTag();

        assertThat(server.requests).endsWith("HEAD " + MANIFEST + " 200 Bearer own");
        assertThat(server.queries).endsWith("scope=repository%3Aapp%3Apull");
    }

    @Test
    void aRefusedLoginNamesTheUserAndQuotesTheRegistry() throws IOException {
        saveLogin();
        server.answerOnce(MANIFEST, 401, CHALLENGE, bearer(server, "own"));
        server.answerOnceWith("/token", 401, "{\"details\":\"incorrect username or password\"}");

        assertThatIOException()
                .isThrownBy(this::resolveTag)
                .withMessageContaining("denied access to 'ada' (incorrect username or password)");
    }

    @Test
    void aHiddenRepositoryIsFoundAfterALoginAtTheRoot() throws IOException, InterruptedException {
        saveLogin();
        refuse(404, "");
        List.of("probe", "root").forEach(_ -> server.answerOnce("/v2/", 401, CHALLENGE, "Basic realm=\"hidden\""));

        resolveTag();

        assertThat(server.requests).contains(MANIFEST + " 200 Basic " + LOGIN);
    }

    @Test
    void aLoginIsNotSentToTheTargetOfARedirect() throws IOException, InterruptedException {
        saveLogin();
        try (FileServer target = new FileServer()) {
            server.answerOnce(MANIFEST, 401, CHALLENGE, bearer(server, "own"));
            server.answerOnce(MANIFEST, 307, "Location", target.put(MANIFEST, DOCUMENT));
            target.answerOnce(MANIFEST, 401, CHALLENGE, bearer(target, "anonymous"));

            resolveTag();

            assertThat(target.requests)
                    .containsExactly(
                            "HEAD " + MANIFEST + " 401", "/token 200", "HEAD " + MANIFEST + " 200 Bearer anonymous");
        }
    }

    @Test
    void aRefusalQuotesTheRegistryWithoutItsControlCharacters() {
        refuse(404, """
                {"errors":[{"code":"MANIFEST_UNKNOWN","message":"tag was\\ndeleted\\u001b[2J\\u001b]0;x\\u0007\\u202e"}]}""");
        assertThatIOException()
                .isThrownBy(this::resolveTag)
                .withMessageContaining("status 404 (MANIFEST_UNKNOWN: tag was deleted?]0;x??)");

        refuse(403, "<html><body>a page</body></html>", "Content-Type", "text/html");
        assertThatIOException().isThrownBy(this::resolveTag).withMessageContaining("status 403; it may need a login");
    }

    @Test
    void aRateLimitIsExplainedAndNotRetried() {
        String limit = "{\"errors\":[{\"code\":\"TOOMANYREQUESTS\",\"message\":\"pull rate limit reached\"}]}";
        refuse(429, limit, "RateLimit-Limit", "100;w=21600", "RateLimit-Remaining", "0;w=21600");
        assertThatIOException()
                .isThrownBy(this::resolveTag)
                .withMessageContainingAll(
                        "pull rate limit reached", "rate limit of 100 requests in 6h is used up", "may raise it");
        assertThat(server.requests)
                .filteredOn(request -> request.contains(MANIFEST))
                .hasSize(2);

        refuse(429, limit, "Retry-After", "7200");
        assertThatIOException().isThrownBy(this::resolveTag).withMessageContaining("is used up for another 2h");
    }
}
