package dev.reeve.cli;

import dev.reeve.api.request.Request;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** A command that only a fleet answers. On a server's host it needs no credential. */
abstract class FleetCommand extends ReportingCommand {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    <R> R callFleet(CommandEnvironment context, Request<R> request) throws IOException, InterruptedException {
        return fleet.client(context).handle(request);
    }
}
