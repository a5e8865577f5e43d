package dev.reeve.host.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.download.DownloadEnvironment;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.MountGuard;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.manifest.spec.ImageReference;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/** Reads a caller's registry credentials as Docker does: from {@code config.json} or a credential helper. */
record RegistryCredentials(Map<String, String> environment, UserNamespace userNamespace) {
    /** The user name that marks the secret as an OAuth refresh token. */
    static final String TOKEN_USER = "<token>";

    private static final String HUB_KEY = "https://index.docker.io/v1/";

    record Login(String user, String secret) {
        static Optional<Login> of(String user, String secret) {
            return secret.isEmpty() ? Optional.empty() : Optional.of(new Login(user, secret));
        }

        static Optional<Login> in(JsonNode object, String userKey, String secretKey) {
            return of(object.path(userKey).asString(""), object.path(secretKey).asString(""));
        }

        String basic() {
            return "Basic " + Base64.getEncoder().encodeToString((user + ":" + secret).getBytes(UTF_8));
        }

        @Override
        public String toString() {
            return user;
        }
    }

    Optional<Path> file() {
        return ReeveHome.absolute(environment, "DOCKER_CONFIG")
                .or(() -> ReeveHome.absolute(environment, "HOME").map(home -> home.resolve(".docker")))
                .map(directory -> directory.resolve("config.json"));
    }

    /** Returns the login for a registry. A helper may call a cloud API, so it gets the proxies of {@code downloads}. */
    Optional<Login> of(String registry, DownloadEnvironment downloads) throws IOException, InterruptedException {
        if (!environment.getOrDefault("DOCKER_CONFIG", "").matches("(?s)(/.*)?")) {
            throw new IOException("DOCKER_CONFIG must be an absolute path");
        }
        Path file = file().orElse(null);
        if (file == null || !Files.exists(MountGuard.check(file))) {
            return Optional.empty();
        }
        try {
            JsonNode config = Json.read(Files.size(file) == 0 ? "{}" : Files.readString(file), JsonNode.class);
            String helper = entries(config.path("credHelpers"), registry)
                    .findFirst()
                    .orElse(config.path("credsStore"))
                    .asString("");
            Optional<Login> fromHelper = helper.isEmpty() ? Optional.empty() : runHelper(helper, registry, downloads);
            return fromHelper.or(() -> entries(config.path("auths"), registry)
                    .flatMap(entry -> stored(entry).stream())
                    .findFirst());
        } catch (JacksonException | IllegalArgumentException malformed) {
            // Omit the parser's message, which may quote a password.
            String location = malformed instanceof JacksonException syntax && syntax.getLocation() != null
                    ? ", in line " + syntax.getLocation().getLineNr()
                    : "";
            throw new IOException("the logins in " + file + " are not in Docker's format" + location);
        }
    }

    /** Returns the entries for a registry. A key may be a host name or a URL. */
    private static Stream<JsonNode> entries(JsonNode byRegistry, String registry) {
        return byRegistry.properties().stream()
                .filter(entry -> Values.normalize(entry.getKey())
                        .replaceAll("^https?://|/.*", "")
                        .replaceFirst("^(index|registry-1)\\.(?=docker\\.io$)", "")
                        .equals(registry))
                .map(Map.Entry::getValue);
    }

    private static Optional<Login> stored(JsonNode entry) {
        String token = entry.path("identitytoken").asString("");
        byte[] auth = Base64.getDecoder().decode(entry.path("auth").asString("").strip());
        String[] pair = new String(auth, UTF_8).split(":", 2);
        if (!token.isEmpty()) {
            return Login.of(TOKEN_USER, token);
        }
        return pair.length == 2 ? Login.of(pair[0], pair[1]) : Login.in(entry, "username", "password");
    }

    private Optional<Login> runHelper(String helper, String registry, DownloadEnvironment downloads)
            throws IOException, InterruptedException {
        String name = "docker-credential-" + helper;
        String program = new ToolFinder(Map.of(), environment.getOrDefault("PATH", ""))
                .find(name)
                .filter(_ -> !helper.contains("/"))
                .orElseThrow(() -> new IOException(
                        "your config.json names " + Values.quote(name) + ", which is not in your PATH"));
        HostTool tool = userNamespace.tool(List.of(program, "get"), new ShimRequest());
        tool.request().withEnvironment(environment).withEnvironment(downloads.proxyVariables());
        ByteArrayOutputStream answer = new ByteArrayOutputStream();
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        byte[] serverUrl = (registry.equals(ImageReference.HUB) ? HUB_KEY : registry).getBytes(UTF_8);
        if (tool.run(new ByteArrayInputStream(serverUrl), answer, errors) == 0) {
            JsonNode response = Json.readTree(answer.toString(UTF_8))
                    .orElseThrow(() -> new IOException(name + " did not answer in JSON"));
            return Login.in(response, "Username", "Secret");
        }
        String errorText = (answer.toString(UTF_8) + errors.toString(UTF_8)).strip();
        if (errorText.contains("credentials not found")) {
            return Optional.empty();
        }
        throw new IOException(name + " failed: " + Values.quote(downloads.redact(errorText)));
    }
}
