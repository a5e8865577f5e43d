package dev.reeve.base.http;

import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.Threads;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.apache.hc.core5.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** Gets files over HTTP, with redirects, retries and resuming. It keeps connections open until it is closed. */
public final class Downloader implements AutoCloseable {
    private static final int MAX_SMALL_BYTES = 16 << 20;
    private static final int MAX_FRUITLESS_TRIES = 5;
    private static final int MAX_HEAD_TRIES = 2;
    private static final int MAX_TRIES = 100;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(500);
    private static final int BUFFER_BYTES = 64 << 10;
    private static final String DIGEST = "Docker-Content-Digest";

    /** {@code body} is empty when the server says that the copy with the given ETag still holds. */
    public record Answer(Optional<byte[]> body, String etag, String digest) {}

    /** How a server answered one request. {@code source} is where any redirects led. */
    public record PingResult(int status, RemoteFile source, List<AuthChallenge> challenges) {}

    /**
     * The caller's words for failures.
     *
     * @param limit what bounds a file's size
     * @param login what a server that wants one is to be given
     * @param check what to check when the server refuses that
     * @param isLoggedIn whether a request was made with it
     */
    public record Advice(String limit, String login, String check, Predicate<RemoteFile> isLoggedIn) {}

    private final RedirectingClient connector;
    private final HttpErrors errors;
    private final Advice advice;
    private final DownloadListener listener;

    /** {@code registry} is null for a download that is not from one. */
    public Downloader(
            DownloadEnvironment environment, @Nullable RegistryTls registry, Advice advice, DownloadListener listener) {
        this.connector = new RedirectingClient(environment, new TlsHandshakes(environment, registry, listener));
        this.errors = new HttpErrors(advice, environment);
        this.advice = advice;
        this.listener = listener;
    }

    /** Asks once, and takes any status for an answer. */
    public PingResult ping(RemoteFile remote) throws IOException, InterruptedException {
        try {
            return Threads.onVirtual(() -> {
                try (ClientResponse response = connector.get(remote)) {
                    return new PingResult(
                            response.status(),
                            response.source(),
                            AuthChallenge.parse(response.headers("WWW-Authenticate")));
                }
            });
        } catch (IOException failure) {
            throw cannotGet(remote, failure);
        }
    }

    /** The digest that a registry gives for HEAD. Empty if it gives none or refuses HEAD, where a GET would tell more. */
    public Optional<String> digest(RemoteFile remote) throws IOException, InterruptedException {
        int[] tries = {0};
        return persistently(remote, () -> 0, () -> {
            try (ClientResponse response = connector.head(remote)) {
                errors.expectSuccess(response, remote);
                return Optional.of(response.header(DIGEST)).filter(digest -> !digest.isEmpty());
            } catch (HttpStatusException refused) {
                if (refused.isTemporary() && ++tries[0] < MAX_HEAD_TRIES) {
                    throw refused;
                }
                Thread.sleep(refused.pause().orElse(Duration.ZERO));
                return Optional.empty();
            }
        });
    }

    public byte[] small(RemoteFile remote) throws IOException, InterruptedException {
        return small(remote, "").body().orElseThrow(() -> new IOException(remote + " answered 304 unasked"));
    }

    public Answer small(RemoteFile remote, String etag) throws IOException, InterruptedException {
        return persistently(remote, () -> 0, () -> {
            try (ClientResponse response =
                    connector.get(etag.isEmpty() ? remote : remote.with("If-None-Match", etag))) {
                if (response.status() == HttpStatus.SC_NOT_MODIFIED) {
                    return new Answer(Optional.empty(), etag, "");
                }
                errors.expectSuccess(response, remote);
                byte[] body = response.readUpTo(MAX_SMALL_BYTES);
                if (body.length > MAX_SMALL_BYTES) {
                    throw new PermanentFailureException("it is larger than the limit of 16 MB");
                }
                return new Answer(Optional.of(body), response.header("ETag"), response.header(DIGEST));
            }
        });
    }

    /** Goes on from what {@code file} already holds. Whether that belongs with the rest is for the checksum to tell. */
    public void resume(RemoteFile remote, String name, Path file, ByteSize limit)
            throws IOException, InterruptedException {
        persistently(remote, file.toFile()::length, () -> {
            long have = file.toFile().length();
            try (ClientResponse response =
                    connector.get(have == 0 ? remote : remote.with("Range", "bytes=" + have + "-"))) {
                if (have > 0 && response.status() == HttpStatus.SC_REQUESTED_RANGE_NOT_SATISFIABLE) {
                    return true;
                }
                errors.expectSuccess(response, remote);
                boolean continues = response.status() == HttpStatus.SC_PARTIAL_CONTENT;
                if (continues && !response.header("Content-Range").startsWith("bytes " + have + "-")) {
                    Files.deleteIfExists(file);
                    throw new IOException("it sent another part than was asked for");
                }
                receive(response, name, file, continues ? have : 0, limit);
                return true;
            }
        });
    }

    private void receive(ClientResponse response, String name, Path file, long start, ByteSize limit)
            throws IOException {
        long total = response.length() < 0 ? -1 : start + response.length();
        long done = start;
        byte[] buffer = new byte[BUFFER_BYTES];
        try (OutputStream output = new FileOutputStream(file.toFile(), start > 0)) {
            for (int length = 0; length >= 0; length = response.read(buffer)) {
                done += length;
                if (Math.max(done, total) > limit.bytes()) {
                    Files.delete(file);
                    throw new PermanentFailureException("it is larger than " + advice.limit() + ", " + limit);
                }
                output.write(buffer, 0, length);
                listener.received(name, done, total);
            }
        }
        listener.received(name, done, done);
    }

    /** A try that got further than any before it does not count against the limit. */
    private <T> T persistently(RemoteFile remote, LongSupplier progress, BackgroundTasks.Work<T> attempt)
            throws IOException, InterruptedException {
        long furthest = progress.getAsLong();
        int fruitless = 0;
        for (int tries = 1; ; tries++) {
            try {
                return Threads.onVirtual(attempt);
            } catch (UnauthorizedException forTheCaller) {
                throw forTheCaller;
            } catch (IOException failure) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                fruitless = progress.getAsLong() > furthest ? 1 : fruitless + 1;
                furthest = Math.max(furthest, progress.getAsLong());
                if (!isTemporary(failure) || fruitless == MAX_FRUITLESS_TRIES || tries == MAX_TRIES) {
                    throw cannotGet(remote, failure);
                }
                Duration backoff = FIRST_PAUSE.multipliedBy(1L << (fruitless - 1));
                Duration pause = failure instanceof HttpStatusException status
                        ? status.pause().orElse(backoff)
                        : backoff;
                listener.note(remote.host() + ": " + reason(failure) + "; trying again in " + Durations.format(pause));
                Thread.sleep(pause);
            }
        }
    }

    private static boolean isTemporary(IOException failure) {
        return switch (failure) {
            case PermanentFailureException _ -> false;
            case HttpStatusException status -> status.isTemporary();
            case ConnectionException connection -> connection.kind() == ConnectionException.Kind.UNREACHABLE;
            default -> true;
        };
    }

    private static IOException cannotGet(RemoteFile remote, IOException failure) {
        return new IOException("cannot get " + remote + ": " + reason(failure), failure);
    }

    /** The library's messages may quote what the server sent. */
    private static String reason(IOException failure) {
        return failure instanceof HttpStatusException
                ? Errno.reason(failure)
                : ErrorText.printable(Errno.reason(failure));
    }

    @Override
    public void close() {
        connector.close();
    }
}
