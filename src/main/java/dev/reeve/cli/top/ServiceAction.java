package dev.reeve.cli.top;

import dev.reeve.api.AgentApi;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.Oversight;
import java.io.IOException;
import java.util.List;

/** What a key asks of a service. */
record ServiceAction(Verb verb, String project, String service) {
    enum Verb {
        START("Starting", "Started"),
        STOP("Stopping", "Stopped"),
        FORCE_STOP("Stopping", "Stopped"),
        RESTART("Restarting", "Restarted");

        final String doing;
        final String done;

        Verb(String doing, String done) {
            this.doing = doing;
            this.done = done;
        }
    }

    ChangeResult giveTo(Oversight oversight) throws IOException, InterruptedException {
        List<String> services = List.of(service);
        return switch (verb) {
            case START -> oversight.start(project, services, AgentApi.Mode.WAIT);
            case RESTART -> oversight.restart(project, services, AgentApi.Mode.WAIT);
            case STOP, FORCE_STOP -> oversight.stop(project, services, verb == Verb.FORCE_STOP);
        };
    }
}
