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

/** What the host's {@code resolv.conf} says. */
record HostResolver(List<String> servers, List<String> search, List<String> options) {
    static final Path FILE = Path.of("/etc/resolv.conf");

    static HostResolver read() {
        return read(FILE);
    }

    /** Without the servers on the host's loopback. systemd's has a second file that names the real ones. */
    static HostResolver fromElsewhere() {
        return Stream.of(read(), read(Path.of("/run/systemd/resolve/resolv.conf")))
                .map(host -> new HostResolver(
                        host.servers.stream()
                                .filter(server -> !isLoopback(server))
                                .toList(),
                        host.search,
                        host.options))
                .filter(host -> !host.servers.isEmpty())
                .findFirst()
                .orElse(new HostResolver(List.of(), List.of(), List.of()));
    }

    static boolean isLoopback(String server) {
        return server.matches("127\\..*|::1");
    }

    private static HostResolver read(Path file) {
        Map<String, List<String>> values = new HashMap<>();
        try {
            for (String line : Files.readAllLines(file, ISO_8859_1)) {
                List<String> words =
                        List.of(line.replaceFirst("[#;].*", "").strip().split("\\s+", -1));
                String key = words.getFirst().replace("domain", "search");
                if (key.equals("search")) {
                    values.remove(key); // the last one counts
                }
                values.computeIfAbsent(key, _ -> new ArrayList<>()).addAll(words.subList(1, words.size()));
            }
        } catch (IOException none) {
            // Then the host has no servers either.
        }
        return new HostResolver(
                values.getOrDefault("nameserver", List.of()).stream()
                        .filter(server -> server.matches("\\d+(\\.\\d+){3}|.*:.*"))
                        .toList(),
                values.getOrDefault("search", List.of()),
                values.getOrDefault("options", List.of()));
    }

    /** With what a container says in place of each part. */
    HostResolver under(Networking.Dns own) {
        return new HostResolver(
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
