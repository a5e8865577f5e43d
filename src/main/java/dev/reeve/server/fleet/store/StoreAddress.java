package dev.reeve.server.fleet.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.Directories;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.server.trust.ServerKeyStore;
import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where a fleet is stored.
 *
 * @param url of a PostgreSQL database; empty for the SQLite {@code file}
 */
public record StoreAddress(Path file, String url) {
    public static final String SQLITE = "sqlite";

    private static final Pattern SYNTAX = Pattern.compile(
            "postgres(?:ql)?://(?:([^:@/]*)(?::([^@/]*))?@)?([\\w.:,\\[\\]-]+)/([\\w%.-]+)(\\?[\\w%&=./+-]*)?");

    /** Returns the address that was last configured on this host. */
    public static StoreAddress of(ReeveHome home) throws IOException {
        Path saved = urlFile(home);
        return given(home, Files.exists(saved) ? Files.readString(saved).strip() : SQLITE);
    }

    /** Parses an address. The {@link InvalidValueException} omits the text, which may contain a password. */
    public static StoreAddress given(ReeveHome home, String text) {
        if (!text.equals(SQLITE) && (!SYNTAX.matcher(text).matches() || text.matches(".*%(?!\\p{XDigit}{2}).*"))) {
            throw new InvalidValueException(
                    "A database is 'sqlite', or like postgresql://USER:PASSWORD@HOST:5432/NAME, with special characters percent-encoded.");
        }
        return new StoreAddress(home.state().resolve("server/fleet.db"), text.equals(SQLITE) ? "" : text);
    }

    public void remember(ReeveHome home) throws IOException {
        if (url.isEmpty()) {
            Directories.deleteAndSync(urlFile(home));
        } else {
            Directories.replacePrivate(urlFile(home), url + "\n");
        }
    }

    private static Path urlFile(ReeveHome home) {
        return ServerKeyStore.of(home).directory().resolve("database");
    }

    public boolean isInUse() {
        return isShared() || Files.exists(file);
    }

    boolean isShared() {
        return !url.isEmpty();
    }

    Connection connect() throws SQLException {
        Matcher parts = parts();
        Properties options = new Properties();
        Optional.ofNullable(parts.group(1)).ifPresent(user -> options.put("user", decode(user)));
        Optional.ofNullable(parts.group(2)).ifPresent(password -> options.put("password", decode(password)));
        options.putAll(Map.of(
                "ApplicationName", "reeve",
                "connectTimeout", "3",
                "loginTimeout", "5",
                "socketTimeout", "20",
                "tcpKeepAlive", "true",
                "reWriteBatchedInserts", "true"));
        String jdbc =
                "jdbc:postgresql://" + parts.group(3) + "/" + parts.group(4) + requireNonNullElse(parts.group(5), "");
        Connection connection = new org.postgresql.Driver().connect(jdbc, options);
        if (connection == null) {
            throw new SQLException("its URL is malformed");
        }
        return connection;
    }

    private Matcher parts() {
        Matcher parts = SYNTAX.matcher(url);
        boolean _ = parts.matches();
        return parts;
    }

    private static String decode(String text) {
        return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    }

    /** Omits the password. */
    @Override
    public String toString() {
        return isShared() ? "postgresql://" + parts().group(3) + "/" + parts().group(4) : file.toString();
    }
}
