package dev.reeve.cli;

import dev.reeve.wire.Ask;
import java.io.IOException;
import picocli.CommandLine.Mixin;

/** A command that only a fleet answers. On a server's host it needs no credential. */
abstract class FleetVerb extends Reporting {
    @Mixin
    FleetOptions fleet = new FleetOptions();

    @Override
    final Needs needs() {
        return Needs.OWN_PROCESS;
    }

    <T> T ask(Context context, Ask ask, Class<T> answer) throws IOException, InterruptedException {
        return fleet.client(context).call(ask, answer);
    }
}
