package dev.reeve.cli;

import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** A command that only groups subcommands, such as {@code reeve volume}. */
@Command(customSynopsis = "${COMMAND-FULL-NAME} COMMAND", sortOptions = false)
abstract class ParentCommand {
    @Mixin
    CommonOptions common = new CommonOptions();
}
