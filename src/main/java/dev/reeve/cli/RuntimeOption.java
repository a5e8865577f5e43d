package dev.reeve.cli;

import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** For commands that read a manifest. */
final class RuntimeOption {
    @Option(
            names = "--runtime",
            order = 70,
            paramLabel = "RUNTIME",
            description = "Run every service that has an image as a microvm, or as a container.")
    @Nullable
    String runtime;
}
