package dev.reeve.manifest.spec;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Where a probe connects: {@code [USER:PASSWORD@][HOST:]PORT}. A null host means the service's address. */
public record Endpoint(
        @Nullable String host, int port, @Nullable String login) {
    private static final Pattern SYNTAX =
            Pattern.compile("(?:(.*:.*)@)?(?:(?:\\[([0-9a-fA-F:.]+)]|([\\w.-]*)):)?(\\d+)");
    private static final int MAX_LENGTH = 1024;

    public static Endpoint parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        Values.rejectIf(text.length() > MAX_LENGTH || !parts.matches(), "This is neither a port nor HOST:PORT.");
        String host = parts.group(2) != null ? parts.group(2) : parts.group(3);
        return new Endpoint(host == null || host.isEmpty() ? null : host, Port.number(parts.group(4)), parts.group(1));
    }

    public Endpoint orHost(@Nullable String defaultHost) {
        return host == null ? new Endpoint(defaultHost, port, login) : this;
    }

    /** Without the login, so it is safe in a status or an event. */
    public String address() {
        return host == null ? Integer.toString(port) : Port.bracketed(host) + ":" + port;
    }

    @Override
    public String toString() {
        return login == null ? address() : login + "@" + address();
    }
}
