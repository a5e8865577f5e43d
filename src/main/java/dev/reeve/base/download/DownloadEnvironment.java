package dev.reeve.base.download;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.http.PermanentFailureException;
import dev.reeve.base.value.ProxySettings;
import dev.reeve.base.value.ProxyUrl;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The proxies and certificate files for one command's downloads.
 *
 * <p>A proxy comes from {@code agent.yaml}, else from the caller's variables, else from the agent's own. Exceptions to
 * the proxy and certificate files add up from all three.
 */
public final class DownloadEnvironment {
    private static final String HTTP_PROXY = "HTTP_PROXY";
    private static final String HTTPS_PROXY = "HTTPS_PROXY";
    private static final String NO_PROXY = "NO_PROXY";

    private final ProxySettings settings;
    private final List<Map<String, String>> environments;

    /** The first of {@code environments} that names a proxy wins. */
    public DownloadEnvironment(ProxySettings settings, List<Map<String, String>> environments) {
        this.settings = settings;
        this.environments = environments;
    }

    /** For work that no command asked for. The agent has such variables only from its unit, or from {@code agent run}. */
    public static DownloadEnvironment ofAgent(ProxySettings settings) {
        return new DownloadEnvironment(settings, List.of(System.getenv()));
    }

    public DownloadEnvironment forCaller(Map<String, String> caller) {
        return new DownloadEnvironment(
                settings,
                Stream.concat(Stream.of(caller), environments.stream()).toList());
    }

    /** Empty to connect directly. A variable that is malformed fails only the requests that would use it. */
    Optional<ProxyUrl> proxyFor(URI url) throws PermanentFailureException {
        RemoteFile target = new RemoteFile(url, Map.of());
        if (target.isLoopback() || NoProxy.matches(noProxy(), target.host(), target.port())) {
            return Optional.empty();
        }
        return proxy(target.isHttps() ? HTTPS_PROXY : HTTP_PROXY);
    }

    private Optional<ProxyUrl> proxy(String name) throws PermanentFailureException {
        try {
            return Optional.ofNullable(settings.url())
                    .or(() -> inEitherCase(name).findFirst().map(ProxyUrl::parse));
        } catch (InvalidValueException malformed) {
            throw new PermanentFailureException("the variable " + name + " is not usable. "
                    + Values.asClause(String.valueOf(malformed.getMessage())));
        }
    }

    private String noProxy() {
        return Stream.concat(settings.noProxy().stream(), inEitherCase(NO_PROXY))
                .distinct()
                .collect(Collectors.joining(","));
    }

    /** One value from each environment that has any. Upper case wins, as in Go. */
    private Stream<String> inEitherCase(String name) {
        return environments.stream()
                .flatMap(variables -> Stream.of(name, name.toLowerCase(Locale.ROOT))
                        .map(each -> variables.getOrDefault(each, ""))
                        .filter(value -> !value.isBlank())
                        .limit(1));
    }

    /** The same choice of proxies as variables in both cases, for a program that downloads by itself. */
    public Map<String, String> proxyVariables() throws IOException {
        Map<String, String> variables = new HashMap<>();
        for (String name : List.of(HTTP_PROXY, HTTPS_PROXY)) {
            proxy(name).ifPresent(proxy -> variables.put(name, proxy.reveal()));
        }
        if (!noProxy().isEmpty()) {
            variables.put(NO_PROXY, noProxy());
        }
        Map.copyOf(variables).forEach((name, value) -> variables.put(name.toLowerCase(Locale.ROOT), value));
        return variables;
    }

    /** Removes the proxies' passwords from another program's output. */
    public String redact(String text) {
        String redacted = text;
        for (String name : List.of(HTTP_PROXY, HTTPS_PROXY)) {
            try {
                ProxyUrl proxy = proxy(name).orElse(null);
                redacted = proxy == null ? redacted : proxy.redact(redacted);
            } catch (PermanentFailureException malformed) {
                // A malformed proxy is never passed on, so there is nothing to redact.
            }
        }
        return redacted;
    }

    public List<Path> certificateFiles() {
        return environments.stream()
                .flatMap(variables -> path(variables, variables.getOrDefault("SSL_CERT_FILE", "")))
                .distinct()
                .toList();
    }

    public List<Path> certificateDirectories() {
        return environments.stream()
                .flatMap(variables -> Arrays.stream(
                                variables.getOrDefault("SSL_CERT_DIR", "").split(":", -1))
                        .flatMap(directory -> path(variables, directory)))
                .distinct()
                .toList();
    }

    /** The user's configuration directories, and then {@code /etc}. */
    List<Path> configurationDirectories() {
        Stream<Path> own = environments.stream()
                .flatMap(variables -> Stream.concat(
                                path(variables, variables.getOrDefault("XDG_CONFIG_HOME", "")),
                                path(variables, variables.getOrDefault("HOME", ""))
                                        .map(home -> home.resolve(".config")))
                        .limit(1));
        return Stream.concat(own, Stream.of(Path.of("/etc"))).distinct().toList();
    }

    /** A relative path is relative to the shell that set it, not to the agent. */
    private static Stream<Path> path(Map<String, String> variables, String text) {
        String whole = text.startsWith("/") ? text : variables.getOrDefault("PWD", ".") + "/" + text;
        return text.isEmpty() || !whole.startsWith("/") || whole.contains("\0")
                ? Stream.empty()
                : Stream.of(Path.of(whole));
    }
}
