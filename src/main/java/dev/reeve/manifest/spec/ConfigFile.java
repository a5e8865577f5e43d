package dev.reeve.manifest.spec;

import java.util.List;

/**
 * A catalogue entry's configuration file, rendered.
 *
 * @param listens each address on which it has the program listen
 */
public record ConfigFile(String name, String text, List<Listen> listens) {
    /** {@code address} is empty where the file leaves it to the program. */
    public record Listen(String key, String address) {}
}
