package dev.reeve.host.install;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import dev.reeve.base.json.Json;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayDeque;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;

/** A loopback web server with ranges and ETags. It can imitate GitHub and inject failures. */
public final class FileServer implements AutoCloseable {
    /** One line per request: HEAD if applicable, the path, the status, and any Range and Authorization headers. */
    public final List<String> requests = new CopyOnWriteArrayList<>();

    /** As most registries do. */
    public volatile boolean givesDigests = true;

    /** The query of each request that has one. */
    public final List<String> queries = new CopyOnWriteArrayList<>();

    final Map<String, Queue<HttpHandler>> mishaps = new ConcurrentHashMap<>();
    private final Map<String, byte[]> files = new ConcurrentHashMap<>();
    private final HttpServer server;

    public FileServer() throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0), 0);
        server.createContext("/", this::serve);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.start();
    }

    public static String sha256(byte[] bytes) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
        } catch (NoSuchAlgorithmException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    public String url(String path) {
        return "http://127.0.0.1:" + server.getAddress().getPort() + path;
    }

    /** Returns its URL. */
    public String put(String path, byte[] content) {
        files.put(path, content);
        return url(path);
    }

    /** Publishes a release under its tag, and as the latest. */
    public void release(String repository, String tag, Map<String, byte[]> assets) {
        List<Map<String, String>> described = assets.entrySet().stream()
                .map(asset -> Map.of(
                        "name", asset.getKey(),
                        "digest", "sha256:" + sha256(asset.getValue()),
                        "url", put("/api/" + tag + "/" + asset.getKey(), asset.getValue()),
                        "browser_download_url", put("/download/" + tag + "/" + asset.getKey(), asset.getValue())))
                .toList();
        byte[] release =
                Json.write(Map.of("tag_name", tag, "assets", described)).getBytes(UTF_8);
        put("/repos/" + repository + "/releases/tags/" + tag, release);
        put("/repos/" + repository + "/releases/latest", release);
    }

    /** The next request for the path gets this status, and these names and values as headers. */
    public void answerOnce(String path, int status, String... headers) {
        answerOnceWith(path, status, "", headers);
    }

    public void answerOnceWith(String path, int status, String body, String... headers) {
        once(path, exchange -> {
            for (int i = 0; i < headers.length; i += 2) {
                exchange.getResponseHeaders().add(headers[i], headers[i + 1]);
            }
            byte[] bytes = exchange.getRequestMethod().equals("HEAD") ? new byte[0] : body.getBytes(UTF_8);
            begin(exchange, status, bytes.length == 0 ? -1 : bytes.length);
            if (bytes.length > 0) {
                exchange.getResponseBody().write(bytes);
            }
        });
    }

    /** The next request for the path gets only so many bytes, and then waits for {@code release}. */
    public void cutOnce(String path, int bytes, Future<?> release) {
        once(path, exchange -> {
            begin(exchange, 200, files.get(path).length);
            exchange.getResponseBody().write(files.get(path), 0, bytes);
            exchange.getResponseBody().flush();
            try {
                release.get();
            } catch (InterruptedException | ExecutionException over) {
                throw new IOException(over);
            }
        });
    }

    private void once(String path, HttpHandler handler) {
        mishaps.computeIfAbsent(path, _ -> new LinkedBlockingQueue<>()).add(handler);
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            Stream.ofNullable(exchange.getRequestURI().getRawQuery()).forEach(queries::add);
            HttpHandler mishap = mishaps.getOrDefault(path, new ArrayDeque<>()).poll();
            byte[] content = files.get(path);
            if (mishap != null) {
                mishap.handle(exchange);
            } else if (content == null) {
                begin(exchange, 404, -1);
            } else {
                send(exchange, content);
            }
        }
    }

    private void send(HttpExchange exchange, byte[] content) throws IOException {
        String etag = "\"" + sha256(content) + "\"";
        String range = exchange.getRequestHeaders().getFirst("Range");
        int from = range == null ? 0 : Integer.parseInt(range.replaceAll("\\D", ""));
        exchange.getResponseHeaders().add("ETag", etag);
        if (givesDigests) {
            exchange.getResponseHeaders().add("Docker-Content-Digest", "sha256:" + sha256(content));
        }
        if (exchange.getRequestMethod().equals("HEAD")) {
            begin(exchange, 200, -1);
        } else if (etag.equals(exchange.getRequestHeaders().getFirst("If-None-Match"))) {
            begin(exchange, 304, -1);
        } else if (range != null && from >= content.length) {
            begin(exchange, 416, -1);
        } else {
            exchange.getResponseHeaders()
                    .add("Content-Range", "bytes " + from + "-" + (content.length - 1) + "/" + content.length);
            begin(exchange, range == null ? 200 : 206, content.length - from);
            exchange.getResponseBody().write(content, from, content.length - from);
        }
    }

    private void begin(HttpExchange exchange, int status, long length) throws IOException {
        boolean isHead = exchange.getRequestMethod().equals("HEAD");
        requests.add(Stream.of(
                        isHead ? "HEAD" : null,
                        exchange.getRequestURI().getPath(),
                        "" + status,
                        exchange.getRequestHeaders().getFirst("Range"),
                        exchange.getRequestHeaders().getFirst("Authorization"))
                .filter(Objects::nonNull)
                .collect(joining(" ")));
        exchange.sendResponseHeaders(status, isHead ? -1 : length);
    }

    @Override
    public void close() {
        server.stop(0);
    }
}
