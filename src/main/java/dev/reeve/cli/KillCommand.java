package dev.reeve.cli;

import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.base.value.Signal;
import dev.reeve.base.value.Values;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "kill",
        description = {
            "Send a signal to the main process of services.",
            "If it ends the process, the restart policy applies, as after any crash."
        },
        footer = """

                Examples:
                  reeve kill -s HUP nginx    Make nginx reload its configuration
                  reeve kill worker          SIGKILL""")
final class KillCommand extends ServiceChangeCommand {
    @Option(
            names = {"-s", "--signal"},
            paramLabel = "SIGNAL",
            description = "A name or a number. Default: SIGKILL.")
    String signal = "SIGKILL";

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Signal parsed = Values.parseNamed("--signal", signal, Signal::parse);
        List<ServiceStatus> signalled = context.send(new ProjectRequest.Kill(projectName(context), services, parsed));
        if (json) {
            context.console().json(Map.of("services", signalled));
        } else {
            signalled.forEach(service -> context.console()
                    .result(LogRecord.label(service.id()) + ": sent " + parsed + " to PID " + service.pid()));
        }
        return 0;
    }
}
