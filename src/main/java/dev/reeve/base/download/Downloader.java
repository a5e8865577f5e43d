package dev.reeve.base.download;

import static java.net.HttpURLConnection.HTTP_NOT_MODIFIED;
import static java.net.HttpURLConnection.HTTP_PARTIAL;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.http.ClientResponse;
import dev.reeve.base.http.ConnectionException;
import dev.reeve.base.http.PermanentFailureException;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Durations;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gets files over HTTP, with redirects, retries and resuming. It keeps connections open until it is closed. */
public final class Downloader implements AutoCloseable {
    private static final int RANGE_NOT_SATISFIABLE = 416;
    private static final int MAX_SMALL_BYTES = 16 << 20;
    private static final int MAX_STALLED_TRIES = 5;
    private static final int MAX_HEAD_TRIES = 2;
    private static final int MAX_TRIES = 100;
    private static final Duration FIRST_PAUSE = Duration.ofMillis(500);
    private static final int BUFFER_BYTES = 64 << 10;
    private static final String DIGEST = "Docker-Content-Digest";

    /** {@code body} is empty when the server reports that the given ETag is still current. */
    public record Document(Optional<byte[]> body, String etag, String digest) {}

    /** How a server answered one request. {@code source} is where any redirects led. */
    public record PingResult(int status, RemoteFile source, List<AuthChallenge> challenges) {}

    /**
     * The caller's wording for error messages.
     *
     * @param limit the name of the limit on a file's size
     * @param login how to provide a login
     * @param check what to check when the server rejects the login
     * @param isLoggedIn whether a request was made with a login
     */
    public record ErrorHints(String limit, String login, String check, Predicate<RemoteFile> isLoggedIn) {}

    private final RedirectingClient client;
    private final HttpErrors errors;
    private final ErrorHints hints;
    private final DownloadListener listener;

    /** {@code registry} is null unless the download is from a registry. */
    public Downloader(
            DownloadEnvironment environment,
            @Nullable RegistryTls registry,
            ErrorHints hints,
            DownloadListener listener) {
        this.client = new RedirectingClient(environment, new DownloadCertificates(environment, registry, listener));
        this.errors = new HttpErrors(hints, environment);
        this.hints = hints;
        this.listener = listener;
    }

    /** Sends one request without retries, and accepts any status. */
    public PingResult ping(RemoteFile remote) throws IOException, InterruptedException {
        try {
            return Threads.onVirtual(() -> {
                try (RedirectingClient.Result result = client.follow("GET", remote)) {
                    return new PingResult(result.response().status(), result.source(), result.challenges());
                }
            });
        } catch (IOException failure) {
            throw cannotGet(remote, failure);
        }
    }

    /** The digest that a registry returns for HEAD. Empty if it returns none or refuses HEAD; a GET then shows why. */
    public Optional<String> digest(RemoteFile remote) throws IOException, InterruptedException {
        int[] tries = {0};
        return withRetries(remote, () -> 0, () -> {
            try (RedirectingClient.Result result = client.follow("HEAD", remote)) {
                errors.requireSuccess(result, remote);
                return Optional.of(result.response().header(DIGEST)).filter(digest -> !digest.isEmpty());
            } catch (HttpStatusException refused) {
                if (refused.isTemporary() && ++tries[0] < MAX_HEAD_TRIES) {
                    throw refused;
                }
                Thread.sleep(refused.pause().orElse(Duration.ZERO));
                return Optional.empty();
            }
        });
    }

    public byte[] getDocument(RemoteFile remote) throws IOException, InterruptedException {
        Optional<byte[]> body = getDocument(remote, "").body();
        return body.orElseThrow(() -> new IOException(remote + " answered 304 to an unconditional request"));
    }

    public Document getDocument(RemoteFile remote, String etag) throws IOException, InterruptedException {
        RemoteFile request = etag.isEmpty() ? remote : remote.withHeader("If-None-Match", etag);
        return withRetries(remote, () -> 0, () -> {
            try (RedirectingClient.Result result = client.follow("GET", request)) {
                ClientResponse response = result.response();
                if (response.status() == HTTP_NOT_MODIFIED) {
                    return new Document(Optional.empty(), etag, "");
                }
                errors.requireSuccess(result, remote);
                byte[] body = response.body().readNBytes(MAX_SMALL_BYTES + 1);
                if (body.length > MAX_SMALL_BYTES) {
                    throw new PermanentFailureException("it is larger than the limit of 16 MB");
                }
                return new Document(Optional.of(body), response.header("ETag"), response.header(DIGEST));
            }
        });
    }

    /** Continues from the end of {@code file}. The caller's checksum detects a partial file that does not match. */
    public void resume(RemoteFile remote, String name, Path file, ByteSize limit)
            throws IOException, InterruptedException {
        withRetries(remote, file.toFile()::length, () -> {
            long have = file.toFile().length();
            try (RedirectingClient.Result result =
                    client.follow("GET", have == 0 ? remote : remote.withHeader("Range", "bytes=" + have + "-"))) {
                ClientResponse response = result.response();
                if (have > 0 && response.status() == RANGE_NOT_SATISFIABLE) {
                    return true;
                }
                errors.requireSuccess(result, remote);
                boolean continues = response.status() == HTTP_PARTIAL;
                if (continues && !response.header("Content-Range").startsWith("bytes " + have + "-")) {
                    Files.deleteIfExists(file);
                    throw new IOException("it sent a different range than requested");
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
        InputStream body = response.body();
        byte[] buffer = new byte[BUFFER_BYTES];
        try (OutputStream output = new FileOutputStream(file.toFile(), start > 0)) {
            for (int length = 0; length >= 0; length = body.read(buffer)) {
                done += length;
                if (Math.max(done, total) > limit.bytes()) {
                    Files.delete(file);
                    throw new PermanentFailureException("it is larger than " + hints.limit() + ", " + limit);
                }
                output.write(buffer, 0, length);
                listener.received(name, done, total);
            }
        }
        listener.received(name, done, done);
    }

    /** An attempt that gets further than all earlier ones does not count against the limit. */
    private <T> T withRetries(RemoteFile remote, LongSupplier progress, BackgroundTasks.Work<T> attempt)
            throws IOException, InterruptedException {
        long furthest = progress.getAsLong();
        int stalled = 0;
        for (int tries = 1; ; tries++) {
            try {
                return Threads.onVirtual(attempt);
            } catch (UnauthorizedException forTheCaller) {
                throw forTheCaller;
            } catch (IOException failure) {
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                stalled = progress.getAsLong() > furthest ? 1 : stalled + 1;
                furthest = Math.max(furthest, progress.getAsLong());
                if (!isTemporary(failure) || stalled == MAX_STALLED_TRIES || tries == MAX_TRIES) {
                    throw cannotGet(remote, failure);
                }
                Duration backoff = FIRST_PAUSE.multipliedBy(1L << (stalled - 1));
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
        String reason = Errno.reason(failure);
        return failure instanceof HttpStatusException ? reason : ErrorText.printable(reason);
    }

    @Override
    public void close() {
        client.close();
    }
}
