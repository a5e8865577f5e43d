package dev.reeve.host.network;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.manifest.spec.Networking;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The settings of a {@code resolv.conf} file. */
record ResolvConf(List<String> servers, List<String> search, List<String> options) {
    static final Path FILE = Path.of("/etc/resolv.conf");

    static ResolvConf read() {
        return read(FILE);
    }

    /** Reads the host's settings without loopback servers. systemd-resolved lists the real ones in a second file. */
    static ResolvConf readWithoutLoopback() {
        return Stream.of(read(), read(Path.of("/run/systemd/resolve/resolv.conf")))
                .map(ResolvConf::withoutLoopback)
                .filter(host -> !host.servers.isEmpty())
                .findFirst()
                .orElse(new ResolvConf(List.of(), List.of(), List.of()));
    }

    static boolean isLoopback(String server) {
        return server.matches("127\\..*|::1");
    }

    private ResolvConf withoutLoopback() {
        return new ResolvConf(
                servers.stream().filter(server -> !isLoopback(server)).toList(), search, options);
    }

    private static ResolvConf read(Path file) {
        Map<String, List<String>> values = new HashMap<>();
        try {
            for (String line : Files.readAllLines(file, ISO_8859_1)) {
                List<String> words =
                        List.of(line.replaceFirst("[#;].*", "").strip().split("\\s+", -1));
                String key = words.getFirst().replace("domain", "search");
                if (key.equals("search")) {
                    values.remove(key); // the last line wins
                }
                values.computeIfAbsent(key, _ -> new ArrayList<>()).addAll(words.subList(1, words.size()));
            }
        } catch (IOException none) {
            // Without the file, the host has no servers.
        }
        return new ResolvConf(
                values.getOrDefault("nameserver", List.of()).stream()
                        .filter(server -> server.matches("\\d+(\\.\\d+){3}|.*:.*"))
                        .toList(),
                values.getOrDefault("search", List.of()),
                values.getOrDefault("options", List.of()));
    }

    /** Replaces each setting for which the container has a value. */
    ResolvConf overriddenBy(Networking.Dns own) {
        return new ResolvConf(
                own.servers().isEmpty() ? servers : own.servers(),
                own.search().isEmpty() ? search : own.search(),
                own.options().isEmpty() ? options : own.options());
    }

    String format() {
        StringBuilder text = new StringBuilder();
        servers.forEach(server -> text.append("nameserver ").append(server).append('\n'));
        if (!search.isEmpty() && !search.equals(List.of("."))) {
            text.append("search ").append(String.join(" ", search)).append('\n');
        }
        if (!options.isEmpty()) {
            text.append("options ").append(String.join(" ", options)).append('\n');
        }
        return text.toString();
    }
}
