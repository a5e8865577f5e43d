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

/** Finds a kernel's modules in a directory, with those that they need. It reads each one's own note, so needs no depmod. */
final class KernelModules {
    private static final Pattern FILE = Pattern.compile("(.+)\\.ko(\\.(gz|xz|zst))?");
    private static final Pattern NEEDS = Pattern.compile("\0depends=([\\w,-]*)\0");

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

    /** Unpacked, by name, each after those that it needs. One that has no file is taken to be built in. */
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
        try (InputStream input = Compression.undo(Files.newInputStream(file))) {
            byte[] bytes = input.readAllBytes();
            Matcher needs = NEEDS.matcher(new String(bytes, ISO_8859_1));
            for (String needed : needs.find() ? needs.group(1).replace('-', '_').split(",", -1) : new String[0]) {
                load(needed, seen, found);
            }
            found.put(name, bytes);
        }
    }
}
