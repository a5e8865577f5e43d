package dev.reeve.host.image;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.spec.CommandLine;
import dev.reeve.manifest.spec.ImageDefaults;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** An image's configuration. Any of its optional fields may be absent or null. */
record ImageConfig(JsonNode document) {
    private static final int LAST_PORT = 65_535;
    private static final int MAX_PORTS = 32;

    /** Returns the digests of the uncompressed layers. */
    List<String> layers() throws IOException {
        List<String> digests = new ArrayList<>();
        for (String digest : texts(document.path("rootfs").path("diff_ids"))) {
            digests.add(Blob.validateDigest(digest));
        }
        return digests;
    }

    /** Throws {@link InvalidValueException}, as {@link #defaults} does. */
    List<String> volumes() {
        return document.path("config").path("Volumes").propertyNames().stream()
                .map(path -> Mount.path("/" + rejectNul(path)))
                .distinct()
                .sorted()
                .toList();
    }

    /** Returns the exposed TCP and UDP ports. The number is limited, because builders list every port of a range. */
    List<String> ports() {
        return document.path("config").path("ExposedPorts").propertyNames().stream()
                .filter(port -> port.matches("[1-9]\\d{0,4}(/tcp|/udp)?"))
                .filter(port -> Integer.parseInt(port.split("/", 2)[0]) <= LAST_PORT)
                .sorted(Comparator.comparing(port -> port.endsWith("/udp")))
                .limit(MAX_PORTS)
                .toList();
    }

    ImageDefaults defaults() {
        JsonNode config = document.path("config");
        Map<String, String> environment = new TreeMap<>();
        texts(config.path("Env")).stream()
                .map(variable -> variable.split("=", 2))
                .filter(pair -> pair.length == 2 && !pair[0].isEmpty())
                .forEach(pair -> environment.put(pair[0], pair[1]));
        JsonNode check = config.path("Healthcheck");
        return new ImageDefaults(
                texts(config.path("Entrypoint")),
                texts(config.path("Cmd")),
                environment,
                text(config.path("WorkingDir")),
                text(config.path("User")),
                text(config.path("StopSignal")),
                test(texts(check.path("Test"))),
                new ImageDefaults.Timing(
                        duration(check.path("Interval")),
                        duration(check.path("Timeout")),
                        Math.clamp(check.path("Retries").asLong(0), 0, 10_000),
                        duration(check.path("StartPeriod")),
                        duration(check.path("StartInterval"))));
    }

    private static @Nullable CommandLine test(List<String> arguments) {
        if (arguments.size() < 2) {
            return null;
        }
        List<String> rest = arguments.subList(1, arguments.size());
        return switch (arguments.getFirst()) {
            case "CMD" -> new CommandLine.Exec(rest);
            case "CMD-SHELL" -> new CommandLine.Shell(String.join(" ", rest));
            default -> null;
        };
    }

    private static Duration duration(JsonNode nanoseconds) {
        return Duration.ofNanos(
                Math.clamp(nanoseconds.asLong(0), 0, Duration.ofDays(1).toNanos()));
    }

    private static List<String> texts(JsonNode list) {
        return list.valueStream().map(ImageConfig::text).toList();
    }

    private static String text(JsonNode node) {
        return node.isString() ? rejectNul(node.asString()) : "";
    }

    private static String rejectNul(String text) {
        if (text.indexOf('\0') >= 0) {
            throw new InvalidValueException("Its configuration holds a NUL character.");
        }
        return text;
    }
}
