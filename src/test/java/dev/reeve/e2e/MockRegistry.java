package dev.reeve.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.host.image.unpack.TarMaker;
import dev.reeve.host.install.FileServer;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** Serves a registry's files from a {@link FileServer}, which a test can make misbehave. */
record MockRegistry(FileServer server) {
    /** A pushed image. {@code layer} is the URL path of its only layer. */
    record Pushed(String digest, long size, String layer) {}

    String host() {
        return server.url("").substring("http://".length());
    }

    /** Pushes an incompressible image of 300 kB, whose contents depend on {@code seed}. */
    Pushed push(String name, String tag, int seed, String architecture) {
        byte[] noise = new byte[300_000];
        new Random(seed).nextBytes(noise);
        return push(
                name,
                tag,
                new TarMaker().file("noise", new String(noise, ISO_8859_1)).bytes(),
                architecture);
    }

    Pushed push(String name, String tag, byte[] layer, String architecture) {
        Map<String, Object> config = Map.of(
                "os",
                "linux",
                "architecture",
                architecture,
                "config",
                Map.of("Cmd", List.of("none")),
                "rootfs",
                Map.of("diff_ids", List.of(digest(layer))));
        byte[] manifest = json(
                Map.of("schemaVersion", 2, "config", blob(name, json(config)), "layers", List.of(blob(name, layer))));
        return new Pushed(put(name, tag, manifest), manifest.length, "/v2/" + name + "/blobs/" + digest(layer));
    }

    /** Pushes an index. Each key is an architecture, optionally followed by {@code /VARIANT}. */
    String pushIndex(String name, String tag, Map<String, Pushed> byArchitecture) {
        List<Map<String, Object>> entries = new TreeMap<>(byArchitecture)
                .reversed().entrySet().stream()
                        .map(entry -> Map.<String, Object>of(
                                "digest", entry.getValue().digest(),
                                "size", entry.getValue().size(),
                                "platform",
                                        Map.of(
                                                "os",
                                                "linux",
                                                "architecture",
                                                entry.getKey().replaceFirst("/.*", ""),
                                                "variant",
                                                entry.getKey().replaceFirst("[^/]*/?", ""))))
                        .toList();
        return put(name, tag, json(Map.of("schemaVersion", 2, "manifests", entries)));
    }

    private String put(String name, String tag, byte[] manifest) {
        List.of(tag, digest(manifest))
                .forEach(version -> server.put("/v2/" + name + "/manifests/" + version, manifest));
        return digest(manifest);
    }

    private Map<String, Object> blob(String name, byte[] bytes) {
        server.put("/v2/" + name + "/blobs/" + digest(bytes), bytes);
        return Map.of("digest", digest(bytes), "size", bytes.length);
    }

    private static String digest(byte[] bytes) {
        return "sha256:" + FileServer.sha256(bytes);
    }

    private static byte[] json(Object value) {
        return Json.write(value).getBytes(UTF_8);
    }
}
