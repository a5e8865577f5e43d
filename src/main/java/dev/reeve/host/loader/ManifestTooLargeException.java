package dev.reeve.host.loader;

/** The manifest may be valid, but must be read outside the agent. */
public final class ManifestTooLargeException extends RuntimeException {
    ManifestTooLargeException() {
        super("The manifest is too large to be read in the agent.");
    }
}
