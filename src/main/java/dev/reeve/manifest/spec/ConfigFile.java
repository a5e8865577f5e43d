package dev.reeve.manifest.spec;

import java.util.List;

/** The rendered configuration file of a catalogue entry, with the addresses that it makes the program listen on. */
public record ConfigFile(String name, String text, List<Listen> listens) {
    /** {@code address} is empty if the program's default applies. */
    public record Listen(String key, String address) {}
}
