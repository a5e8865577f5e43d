package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.PathMatcher;
import java.util.ArrayList;
import java.util.List;

/** Finds files like Python's {@code glob}: a wildcard matches within one name, and skips hidden files. */
final class Glob {
    private static final int MAX_MATCHES = 10_000;

    private Glob() {}

    /** Returns the sorted matches of an absolute pattern. */
    static List<Path> files(Path pattern, ImportContext context) throws IOException {
        List<Path> found = List.of(requireNonNull(pattern.getRoot()));
        for (Path part : pattern) {
            List<Path> next = new ArrayList<>();
            for (Path directory : found) {
                next.addAll(matches(directory, part.toString(), context));
                if (next.size() > MAX_MATCHES) {
                    throw new IOException("more than " + MAX_MATCHES + " names match");
                }
            }
            found = next;
        }
        return found.stream()
                .map(Path::normalize)
                .filter(context.host()::exists)
                .sorted()
                .toList();
    }

    private static List<Path> matches(Path directory, String part, ImportContext context) throws IOException {
        if (!part.matches("(?s).*[*?\\[].*")) {
            return List.of(directory.resolve(part));
        }
        PathMatcher matcher;
        try {
            matcher = directory.getFileSystem().getPathMatcher("glob:" + part.replaceAll("[{}\\\\]", "\\\\$0"));
        } catch (IllegalArgumentException unclosedBracket) {
            return List.of(directory.resolve(part));
        }
        return context.listing().of(directory).stream()
                .filter(entry -> matcher.matches(entry.getFileName()))
                .filter(entry ->
                        part.startsWith(".") || !entry.getFileName().toString().startsWith("."))
                .toList();
    }
}
