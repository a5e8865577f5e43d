package dev.reeve.install;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.linux.Errno;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.Endpoint;
import dev.reeve.manifest.spec.Values;
import java.io.EOFException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** Gets files over HTTP, with redirects, retries and resuming. */
final class Downloads {
    private static final int MAX_SMALL_BYTES = 16 << 20;
    private static final int MAX_REDIRECTS = 10;
    private static final int MAX_FRUITLESS_TRIES = 5;
    private static final int MAX_TRIES = 100;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(500);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final int TIMEOUT_MILLIS = 30_000;
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int TOO_MANY_REQUESTS = 429;
    private static final int RANGE_NOT_SATISFIABLE = 416;
    private static final Set<Integer> REDIRECTS = Set.of(301, 302, 303, 307, 308);

    /** {@code body} is empty when the server says that the copy with the given ETag still holds. */
    record Answer(Optional<byte[]> body, String etag) {}

    /** A failure that another try would only repeat. */
    private static final class Refusal extends IOException {
        Refusal(String message) {
            super(message);
        }
    }

    /** The server has said how long to wait. */
    private static final class Busy extends IOException {
        private final Duration pause;

        Busy(String message, Duration pause) {
            super(message);
            this.pause = pause;
        }
    }

    private interface Attempt<T> {
        T run() throws IOException;
    }

    private final @Nullable Endpoint proxy;
    private final Watcher watcher;

    Downloads(@Nullable Endpoint proxy, Watcher watcher) {
        this.proxy = proxy;
        this.watcher = watcher;
    }

    byte[] small(Remote remote) throws IOException, InterruptedException {
        return small(remote, "").body().orElseThrow(() -> new IOException(remote + " answered 304 unasked"));
    }

    Answer small(Remote remote, String etag) throws IOException, InterruptedException {
        return persistently(remote, () -> 0, () -> {
            HttpURLConnection connection = open(etag.isEmpty() ? remote : remote.with("If-None-Match", etag));
            try {
                if (connection.getResponseCode() == HttpURLConnection.HTTP_NOT_MODIFIED) {
                    return new Answer(Optional.empty(), etag);
                }
                expectSuccess(connection, remote);
                byte[] body = connection.getInputStream().readNBytes(MAX_SMALL_BYTES + 1);
                if (body.length > MAX_SMALL_BYTES) {
                    throw new Refusal("it is larger than the limit of 16 MB");
                }
                expectLength(body.length, connection.getContentLengthLong());
                return new Answer(Optional.of(body), requireNonNullElse(connection.getHeaderField("ETag"), ""));
            } finally {
                connection.disconnect();
            }
        });
    }

    /** Goes on from what {@code file} already holds. Whether that belongs with the rest is for the checksum to tell. */
    void resume(Remote remote, String name, Path file, ByteSize limit) throws IOException, InterruptedException {
        persistently(remote, file.toFile()::length, () -> {
            long have = file.toFile().length();
            HttpURLConnection connection = open(have == 0 ? remote : remote.with("Range", "bytes=" + have + "-"));
            try {
                if (have > 0 && connection.getResponseCode() == RANGE_NOT_SATISFIABLE) {
                    return true;
                }
                expectSuccess(connection, remote);
                boolean continues = connection.getResponseCode() == HttpURLConnection.HTTP_PARTIAL;
                if (continues
                        && !String.valueOf(connection.getHeaderField("Content-Range"))
                                .startsWith("bytes " + have + "-")) {
                    Files.deleteIfExists(file);
                    throw new IOException("it sent another part than was asked for");
                }
                receive(connection, name, file, continues ? have : 0, limit);
                return true;
            } finally {
                connection.disconnect();
            }
        });
    }

    private void receive(HttpURLConnection connection, String name, Path file, long start, ByteSize limit)
            throws IOException {
        long total = connection.getContentLengthLong() < 0 ? -1 : start + connection.getContentLengthLong();
        long done = start;
        byte[] buffer = new byte[BUFFER_BYTES];
        try (InputStream input = connection.getInputStream();
                OutputStream output = new FileOutputStream(file.toFile(), start > 0)) {
            for (int length = 0; length >= 0; length = input.read(buffer)) {
                done += length;
                if (Math.max(done, total) > limit.bytes()) {
                    Files.delete(file);
                    throw new Refusal("it is larger than install.max_size, " + limit);
                }
                output.write(buffer, 0, length);
                watcher.received(name, done, total);
            }
        }
        expectLength(done, total);
        watcher.received(name, done, done);
    }

    private static void expectLength(long found, long announced) throws IOException {
        if (found < announced) {
            throw new EOFException("the connection was closed early");
        }
    }

    /** A try that got further than any before it does not count against the limit. */
    private <T> T persistently(Remote remote, LongSupplier progress, Attempt<T> attempt)
            throws IOException, InterruptedException {
        long furthest = progress.getAsLong();
        int fruitless = 0;
        for (int tries = 1; ; tries++) {
            try {
                return attempt.run();
            } catch (IOException failure) {
                fruitless = progress.getAsLong() > furthest ? 1 : fruitless + 1;
                furthest = Math.max(furthest, progress.getAsLong());
                String why = failure instanceof UnknownHostException ? "unknown host" : Errno.reason(failure);
                if (failure instanceof Refusal
                        || failure instanceof SSLHandshakeException
                        || fruitless == MAX_FRUITLESS_TRIES
                        || tries == MAX_TRIES) {
                    throw new IOException("cannot get " + remote + ": " + why, failure);
                }
                Duration pause =
                        failure instanceof Busy busy ? busy.pause : FIRST_PAUSE.multipliedBy(1L << (fruitless - 1));
                watcher.note(remote.url().getHost() + ": " + why + "; trying again in " + Durations.format(pause));
                Thread.sleep(pause);
            }
        }
    }

    private HttpURLConnection open(Remote first) throws IOException {
        Remote remote = first;
        for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
            HttpURLConnection connection = connect(remote);
            String location = connection.getHeaderField("Location");
            if (!REDIRECTS.contains(connection.getResponseCode()) || location == null) {
                return connection;
            }
            connection.disconnect();
            try {
                remote = remote.at(remote.url().resolve(new URI(location)));
            } catch (URISyntaxException malformed) {
                throw new Refusal("it redirects to something that is not a URL");
            }
            boolean wasHttps = "https".equalsIgnoreCase(first.url().getScheme());
            if ((wasHttps && !"https".equalsIgnoreCase(remote.url().getScheme()))
                    || (first.isSecure() && !remote.isSecure())) {
                throw new Refusal("it redirects to " + remote + ", which is not HTTPS");
            }
        }
        throw new Refusal("it redirects more than " + MAX_REDIRECTS + " times");
    }

    private HttpURLConnection connect(Remote remote) throws IOException {
        if (remote.url().getHost() == null
                || !Values.fold("" + remote.url().getScheme()).matches("https?")) {
            throw new Refusal("it leads to something other than HTTP");
        }
        if (remote.headers().containsKey(Remote.AUTHORIZATION) && !remote.isSecure()) {
            throw new Refusal("a token is sent only over HTTPS");
        }
        Proxy via = proxy == null || remote.isLoopback()
                ? Proxy.NO_PROXY
                : new Proxy(Proxy.Type.HTTP, new InetSocketAddress(proxy.host(), proxy.port()));
        HttpURLConnection connection = (HttpURLConnection) remote.url().toURL().openConnection(via);
        connection.setInstanceFollowRedirects(false);
        connection.setConnectTimeout(TIMEOUT_MILLIS);
        connection.setReadTimeout(TIMEOUT_MILLIS);
        connection.setRequestProperty("User-Agent", "reeve");
        connection.setRequestProperty("Accept", "*/*");
        remote.headers().forEach(connection::setRequestProperty);
        return connection;
    }

    private static void expectSuccess(HttpURLConnection connection, Remote remote) throws IOException {
        int status = connection.getResponseCode();
        if (status == HttpURLConnection.HTTP_OK || status == HttpURLConnection.HTTP_PARTIAL) {
            return;
        }
        boolean hasToken = remote.headers().containsKey(Remote.AUTHORIZATION);
        Optional<Duration> pause = pauseAskedFor(connection);
        if (pause.isPresent() && pause.get().compareTo(LONGEST_WAIT) > 0) {
            throw new Refusal("its rate limit is used up for another " + Durations.roughly(pause.get())
                    + (hasToken ? "" : "; a token in install.token_secret may raise it"));
        }
        if (pause.isPresent()) {
            throw new Busy(
                    status >= HttpURLConnection.HTTP_INTERNAL_ERROR ? "status " + status : "rate limited", pause.get());
        }
        if (status >= HttpURLConnection.HTTP_INTERNAL_ERROR
                || status == TOO_MANY_REQUESTS
                || status == HttpURLConnection.HTTP_CLIENT_TIMEOUT) {
            throw new IOException("status " + status);
        }
        throw new Refusal("status " + status
                + switch (status) {
                    case HttpURLConnection.HTTP_NOT_FOUND -> "; check the name and the version";
                    case HttpURLConnection.HTTP_UNAUTHORIZED, HttpURLConnection.HTTP_FORBIDDEN ->
                        hasToken ? "; check the token" : "; it may need install.token_secret";
                    default -> "";
                });
    }

    /** By {@code Retry-After}, in seconds or as a date, or by GitHub's own headers. */
    private static Optional<Duration> pauseAskedFor(HttpURLConnection connection) {
        long now = connection.getHeaderFieldDate("Date", System.currentTimeMillis());
        long millis;
        if (connection.getHeaderField("Retry-After") != null) {
            int seconds = connection.getHeaderFieldInt("Retry-After", -1);
            millis = seconds >= 0 ? seconds * 1000L : connection.getHeaderFieldDate("Retry-After", now) - now;
        } else if ("0".equals(connection.getHeaderField("X-RateLimit-Remaining"))) {
            millis = connection.getHeaderFieldLong("X-RateLimit-Reset", 0) * 1000 - now;
        } else {
            return Optional.empty();
        }
        return Optional.of(Duration.ofMillis(Math.max(millis, FIRST_PAUSE.toMillis())));
    }
}
