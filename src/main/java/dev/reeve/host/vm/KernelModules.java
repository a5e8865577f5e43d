package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.archive.Compression;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds kernel modules and their dependencies in a directory. It reads each module's metadata, so it needs no depmod. */
final class KernelModules {
    private static final Pattern FILE = Pattern.compile("(.+)\\.ko(\\.(gz|xz|zst))?");
    private static final Pattern DEPENDS = Pattern.compile("\0depends=([\\w,-]*)\0");

    private final Map<String, Path> files = new HashMap<>();

    KernelModules(Path directory) throws IOException {
        try (Stream<Path> all = Files.walk(directory.toRealPath())) {
            all.forEach(file -> {
                Matcher name = FILE.matcher(file.getFileName().toString());
                if (name.matches()) {
                    files.put(name.group(1).replace('-', '_'), file);
                }
            });
        } catch (UncheckedIOException failure) {
            throw requireNonNull(failure.getCause());
        }
    }

    /** Returns the decompressed modules by name, each after its dependencies. A missing one is assumed to be built in. */
    Map<String, byte[]> load(List<String> wanted) throws IOException {
        Map<String, byte[]> found = new LinkedHashMap<>();
        Set<String> seen = new HashSet<>();
        for (String name : wanted) {
            load(name, seen, found);
        }
        return found;
    }

    private void load(String name, Set<String> seen, Map<String, byte[]> found) throws IOException {
        Path file = files.get(name);
        if (file == null || !seen.add(name)) {
            return;
        }
        try (InputStream input = Compression.decompress(Files.newInputStream(file))) {
            byte[] bytes = input.readAllBytes();
            Matcher depends = DEPENDS.matcher(new String(bytes, ISO_8859_1));
            for (String dependency :
                    depends.find() ? depends.group(1).replace('-', '_').split(",", -1) : new String[0]) {
                load(dependency, seen, found);
            }
            found.put(name, bytes);
        }
    }
}
