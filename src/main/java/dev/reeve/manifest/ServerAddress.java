package dev.reeve.manifest;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a server listens. {@code host} is an IPv6 address without its brackets, or any other name. */
public record ServerAddress(String host, int port) {
    public static final int DEFAULT_PORT = 44_443;

    private static final Pattern SYNTAX =
            Pattern.compile("(?:https://)?(?:\\[([0-9A-Fa-f:.]+)]|([A-Za-z0-9][A-Za-z0-9.-]{0,252}))(?::(\\d+))?/?");

    /** Throws {@link InvalidValueException}. */
    public static ServerAddress parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip());
        Values.require(parts.matches(), text, "is not a server's address. Write it like https://example.com:44443.");
        return new ServerAddress(
                requireNonNullElse(parts.group(1), parts.group(2)),
                parts.group(3) == null ? DEFAULT_PORT : Port.number(parts.group(3)));
    }

    /** Parses a comma-separated list. */
    public static List<ServerAddress> parseAll(String text) {
        return Arrays.stream(text.split(",", -1))
                .map(ServerAddress::parse)
                .distinct()
                .toList();
    }

    /** Whether it is a loopback or wildcard address, which is useless to other machines. */
    public boolean isLoopbackOrWildcard() {
        return Values.normalize(host).matches("(.*\\.)?localhost|127\\..*|0\\.0\\.0\\.0|::1?");
    }

    public String authority() {
        return Port.bracketed(host) + ":" + port;
    }

    @Override
    public String toString() {
        return "https://" + authority();
    }
}
