package dev.reeve.base.archive;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Reads the text files in Reeve's jar. */
public final class BundledFiles {
    private BundledFiles() {}

    /** Reads a resource from the package of {@code owner}. */
    public static String read(Class<?> owner, String name) {
        try (InputStream input = requireNonNull(owner.getResourceAsStream(name), name)) {
            return new String(input.readAllBytes(), UTF_8);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
