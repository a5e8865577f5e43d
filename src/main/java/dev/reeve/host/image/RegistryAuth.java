package dev.reeve.host.image;

import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_FORBIDDEN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.download.AuthChallenge;
import dev.reeve.base.download.Downloader;
import dev.reeve.base.download.HttpStatusException;
import dev.reeve.base.download.RemoteFile;
import dev.reeve.base.download.UnauthorizedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.Values;
import dev.reeve.host.image.RegistryCredentials.Login;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Answers a registry's authentication challenges, with a token from its token server or with basic authentication. */
record RegistryAuth(Downloader downloader, String repository) {
    /**
     * Returns the {@code Authorization} header, or empty if no challenge can be answered. Prefers Bearer, which also
     * works anonymously. Throws {@link UnauthorizedException} if the token server refuses.
     */
    Optional<String> answer(List<AuthChallenge> challenges, RemoteFile challenger, Optional<Login> login)
            throws IOException, InterruptedException {
        for (AuthChallenge challenge : challenges) {
            if (challenge.scheme().equals("bearer")
                    && !challenge.parameter("realm").isEmpty()) {
                return Optional.of("Bearer " + token(request(challenge, challenger, login), login.isPresent()));
            }
        }
        return login.map(Login::basic);
    }

    private RemoteFile request(AuthChallenge challenge, RemoteFile challenger, Optional<Login> login)
            throws IOException {
        String realm = challenge.parameter("realm");
        List<String> fields = new ArrayList<>();
        if (!challenge.parameter("service").isEmpty()) {
            fields.add("service=" + encode(challenge.parameter("service")));
        }
        String scopes = challenge.parameter("scope").isBlank()
                ? "repository:" + repository + ":pull"
                : challenge.parameter("scope").strip();
        Map<String, String> headers = Map.of();
        String form = null;
        if (login.isPresent() && login.get().user().equals(RegistryCredentials.TOKEN_USER)) {
            fields.add("scope=" + encode(scopes));
            fields.add("grant_type=refresh_token&client_id=reeve&refresh_token="
                    + encode(login.get().secret()));
            form = String.join("&", fields);
        } else {
            for (String scope : scopes.split(" +", -1)) {
                fields.add("scope=" + encode(scope));
            }
            realm += (realm.contains("?") ? "&" : "?") + String.join("&", fields);
            headers = login.map(known -> Map.of(RemoteFile.AUTHORIZATION, known.basic()))
                    .orElse(headers);
        }
        return new RemoteFile(
                resolve(challenger, realm), headers, challenger.allowsPlainHttp(), challenger.withCertificate(), form);
    }

    private String token(RemoteFile request, boolean loggedIn) throws IOException, InterruptedException {
        byte[] body;
        try {
            body = downloader.getDocument(request);
        } catch (UnauthorizedException unauthorized) {
            throw unauthorized;
        } catch (IOException failure) {
            int status = HttpStatusException.statusOf(failure);
            boolean refused = status == HTTP_BAD_REQUEST || status == HTTP_FORBIDDEN;
            String hint = loggedIn && refused ? "; the login may have expired" : "";
            throw new IOException("cannot log in: " + Errno.explain(failure) + hint, failure);
        }
        return Json.readTree(new String(body, UTF_8)).stream()
                .flatMap(answer -> Stream.of(answer.path("token"), answer.path("access_token")))
                .filter(field -> field.isString() && field.asString().matches("[!-~]+"))
                .map(JsonNode::asString)
                .findFirst()
                .orElseThrow(() -> new IOException("cannot log in: " + request + " did not answer with a token"));
    }

    private static URI resolve(RemoteFile challenger, String realm) throws IOException {
        try {
            return challenger.url().resolve(new URI(realm));
        } catch (URISyntaxException malformed) {
            throw new IOException("its token server " + Values.quote(realm) + " is not a URL", malformed);
        }
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8);
    }
}
