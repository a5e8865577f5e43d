package dev.reeve.base.value;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A proxy: {@code [SCHEME://][USER[:PASSWORD]@]HOST[:PORT]}. Only {@link #reveal} includes the login, if any. */
public record ProxyUrl(String scheme, String host, int port, String user, String password) {
    private static final Pattern SYNTAX = Pattern.compile("(?:(?<scheme>[a-zA-Z][a-zA-Z0-9]*)://)?"
            + "(?:(?<user>[^:]*)(?::(?<password>.*))?@)?"
            + "(?:\\[(?<ipv6>[0-9a-fA-F:.]+)]|(?<host>[\\w.-]+))(?::(?<port>\\d{1,5}))?/?");
    private static final Map<String, Integer> PORTS = Map.of("http", 80, "https", 443, "socks5", 1080, "socks5h", 1080);
    private static final int MAX_LENGTH = 4096;
    private static final int MAX_PORT = 65_535;

    /** Parses a URL, or a bare loopback port. Errors never quote the text, which can contain a password. */
    public static ProxyUrl parse(String text) {
        Matcher parts = SYNTAX.matcher(text.strip().replaceFirst("^(http://)?:?(?=\\d+/?$)", "127.0.0.1:"));
        if (text.length() > MAX_LENGTH || !parts.matches()) {
            throw malformed();
        }
        String scheme = Values.normalize(requireNonNullElse(parts.group("scheme"), "http"));
        Integer usualPort = PORTS.get(scheme);
        if (usualPort == null) {
            throw new InvalidValueException("A proxy's URL begins with http://, https:// or socks5://.");
        }
        int port = parts.group("port") == null ? usualPort : Integer.parseInt(parts.group("port"));
        if (port < 1 || port > MAX_PORT) {
            throw malformed();
        }
        return new ProxyUrl(
                scheme,
                requireNonNullElse(parts.group("ipv6"), parts.group("host")),
                port,
                decode(requireNonNullElse(parts.group("user"), "")),
                decode(requireNonNullElse(parts.group("password"), "")));
    }

    private static InvalidValueException malformed() {
        return new InvalidValueException("Write a proxy like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.");
    }

    /** Decodes percent escapes. A plus sign, and a percent sign that does not start an escape, are kept as they are. */
    private static String decode(String text) {
        return URLDecoder.decode(text.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), UTF_8);
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    public boolean isSocks() {
        return scheme.startsWith("socks");
    }

    public boolean hasLogin() {
        return !user.isEmpty() || !password.isEmpty();
    }

    public String address() {
        return Port.bracketed(host) + ":" + port;
    }

    /** Returns the whole URL, including the login, for another program's environment. */
    public String reveal() {
        return scheme + "://" + (hasLogin() ? encode(user) + ":" + encode(password) + "@" : "") + address();
    }

    /** Hides the password in a text, in both its plain and its URL-encoded form. */
    public String redact(String text) {
        return password.isEmpty() ? text : text.replace(encode(password), "***").replace(password, "***");
    }

    @Override
    public String toString() {
        return scheme + "://" + address();
    }
}
