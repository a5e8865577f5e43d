package dev.reeve.cli.top;

import dev.reeve.api.ChangeMode;
import dev.reeve.api.ChangeResult;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.api.request.RequestHandler;
import java.io.IOException;
import java.util.List;

/** An action on a service that the user has requested. */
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

    ChangeResult sendTo(RequestHandler handler) throws IOException, InterruptedException {
        List<String> services = List.of(service);
        return switch (verb) {
            case START -> handler.handle(new ProjectRequest.Start(project, services, ChangeMode.WAIT));
            case RESTART -> handler.handle(new ProjectRequest.Restart(project, services, ChangeMode.WAIT));
            case STOP, FORCE_STOP ->
                handler.handle(new ProjectRequest.Stop(project, services, verb == Verb.FORCE_STOP));
        };
    }
}
