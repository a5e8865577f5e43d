package dev.reeve.download;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.linux.Errno;
import dev.reeve.linux.Tasks;
import dev.reeve.linux.Threads;
import dev.reeve.manifest.spec.ByteSize;
import dev.reeve.manifest.spec.Durations;
import dev.reeve.manifest.spec.Endpoint;
import java.io.EOFException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;
import javax.net.ssl.SSLHandshakeException;
import org.jspecify.annotations.Nullable;

/** Gets files over HTTP, with redirects, retries and resuming. */
public final class Downloads {
    private static final int MAX_SMALL_BYTES = 16 << 20;
    private static final int MAX_FRUITLESS_TRIES = 5;
    private static final int MAX_TRIES = 100;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(500);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final int BUFFER_BYTES = 64 << 10;
    private static final int TOO_MANY_REQUESTS = 429;
    private static final int RANGE_NOT_SATISFIABLE = 416;

    /** {@code body} is empty when the server says that the copy with the given ETag still holds. */
    public record Answer(Optional<byte[]> body, String etag, String digest) {}

    /**
     * The caller's words for failures.
     *
     * @param limit what bounds a file's size
     * @param login what a server that wants one is to be given
     */
    public record Advice(String limit, String login) {}

    /** The server has said how long to wait. */
    private static final class Busy extends IOException {
        private final Duration pause;

        Busy(String message, Duration pause) {
            super(message);
            this.pause = pause;
        }
    }

    private final Connector connector;
    private final Advice advice;
    private final Watcher watcher;

    /** {@code authorities} is a file of further ones to trust. */
    public Downloads(@Nullable Endpoint proxy, @Nullable Path authorities, Advice advice, Watcher watcher)
            throws IOException {
        this.connector = new Connector(proxy, authorities == null ? null : Authorities.besideSystem(authorities));
        this.advice = advice;
        this.watcher = watcher;
    }

    /** Asks once, and returns the answer's status. */
    public int knock(Remote remote) throws IOException, InterruptedException {
        return Threads.onVirtual(() -> {
            HttpURLConnection connection = connector.open(remote);
            try {
                return connection.getResponseCode();
            } finally {
                connection.disconnect();
            }
        });
    }

    public byte[] small(Remote remote) throws IOException, InterruptedException {
        return small(remote, "").body().orElseThrow(() -> new IOException(remote + " answered 304 unasked"));
    }

    public Answer small(Remote remote, String etag) throws IOException, InterruptedException {
        return persistently(remote, () -> 0, () -> {
            HttpURLConnection connection = connector.open(etag.isEmpty() ? remote : remote.with("If-None-Match", etag));
            try {
                if (connection.getResponseCode() == HttpURLConnection.HTTP_NOT_MODIFIED) {
                    return new Answer(Optional.empty(), etag, "");
                }
                expectSuccess(connection, remote);
                byte[] body = connection.getInputStream().readNBytes(MAX_SMALL_BYTES + 1);
                if (body.length > MAX_SMALL_BYTES) {
                    throw new Refusal("it is larger than the limit of 16 MB");
                }
                expectLength(body.length, connection.getContentLengthLong());
                return new Answer(
                        Optional.of(body),
                        requireNonNullElse(connection.getHeaderField("ETag"), ""),
                        requireNonNullElse(connection.getHeaderField("Docker-Content-Digest"), ""));
            } finally {
                connection.disconnect();
            }
        });
    }

    /** Goes on from what {@code file} already holds. Whether that belongs with the rest is for the checksum to tell. */
    public void resume(Remote remote, String name, Path file, ByteSize limit) throws IOException, InterruptedException {
        persistently(remote, file.toFile()::length, () -> {
            long have = file.toFile().length();
            HttpURLConnection connection =
                    connector.open(have == 0 ? remote : remote.with("Range", "bytes=" + have + "-"));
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
                    throw new Refusal("it is larger than " + advice.limit() + ", " + limit);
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
    private <T> T persistently(Remote remote, LongSupplier progress, Tasks.Work<T> attempt)
            throws IOException, InterruptedException {
        long furthest = progress.getAsLong();
        int fruitless = 0;
        for (int tries = 1; ; tries++) {
            try {
                return Threads.onVirtual(attempt);
            } catch (Unauthorized forTheCaller) {
                throw forTheCaller;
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

    private void expectSuccess(HttpURLConnection connection, Remote remote) throws IOException {
        int status = connection.getResponseCode();
        if (status == HttpURLConnection.HTTP_OK || status == HttpURLConnection.HTTP_PARTIAL) {
            return;
        }
        boolean hasToken = remote.headers().containsKey(Remote.AUTHORIZATION);
        Optional<Duration> pause = pauseAskedFor(connection);
        if (pause.isPresent() && pause.get().compareTo(LONGEST_WAIT) > 0) {
            throw new Refusal("its rate limit is used up for another " + Durations.roughly(pause.get())
                    + (hasToken ? "" : "; " + advice.login() + " may raise it"));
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
        String denial = "status " + status + (hasToken ? "; check the token" : "; it may need " + advice.login());
        switch (status) {
            case HttpURLConnection.HTTP_UNAUTHORIZED ->
                throw new Unauthorized(
                        "cannot get " + remote + ": " + denial,
                        requireNonNullElse(connection.getHeaderField("WWW-Authenticate"), ""),
                        !remote.url()
                                .getRawAuthority()
                                .equalsIgnoreCase(connection.getURL().getAuthority()));
            case HttpURLConnection.HTTP_FORBIDDEN -> throw new Refusal(denial);
            case HttpURLConnection.HTTP_NOT_FOUND ->
                throw new Refusal("status " + status + "; check the name and the version");
            default -> throw new Refusal("status " + status);
        }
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
