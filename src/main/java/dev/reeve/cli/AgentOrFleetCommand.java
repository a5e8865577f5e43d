package dev.reeve.cli;

import picocli.CommandLine.Mixin;

/** A command that goes to this machine's agent, unless its options or the current context name a fleet. */
@Requires(Requirement.CURRENT_AGENT)
abstract class AgentOrFleetCommand extends ReportingCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();
}
