package dev.reeve.cli;

import picocli.CommandLine.Option;

/** The options that every command takes. */
final class CommonOptions {
    @Option(names = "--debug", order = 98, description = "Show a stack trace with an error.")
    boolean debug;

    @Option(
            names = {"-h", "--help"},
            order = 99,
            usageHelp = true,
            description = "Show this help.")
    boolean help;
}
