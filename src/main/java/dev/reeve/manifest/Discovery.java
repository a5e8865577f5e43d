package dev.reeve.manifest;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Finds a project's manifest files. */
public final class Discovery {
    static final List<String> NAMES = List.of(
            "reeve.yaml", "reeve.yml", "compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml");

    private Discovery() {}

    /** Those that the caller named, or else the nearest manifest and its override; empty if there is none. */
    public static List<Path> files(Request request, Host host) {
        List<String> named = request.files();
        String setting = request.environment().getOrDefault("COMPOSE_FILE", "");
        if (named.isEmpty() && !setting.isEmpty()) {
            named = List.of(setting.split(":", -1));
        }
        if (!named.isEmpty()) {
            return named.stream()
                    .map(name -> host.canonical(request.directory().resolve(name)))
                    .toList();
        }
        for (Path folder = request.directory(); folder != null; folder = folder.getParent()) {
            for (String name : NAMES) {
                if (host.exists(folder.resolve(name))) {
                    return withOverride(host.canonical(folder.resolve(name)), name, host);
                }
            }
        }
        return List.of();
    }

    /** The manifests in one folder. The first is the one that counts. */
    public static List<Path> in(Path folder, Host host) {
        return NAMES.stream().map(folder::resolve).filter(host::exists).toList();
    }

    private static List<Path> withOverride(Path manifest, String name, Host host) {
        String stem = name.substring(0, name.lastIndexOf('.'));
        Stream<Path> override = Stream.of(".override.yaml", ".override.yml")
                .map(ending -> manifest.resolveSibling(stem + ending))
                .filter(host::exists)
                .limit(1);
        return Stream.concat(Stream.of(manifest), override).toList();
    }
}
