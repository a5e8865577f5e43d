package dev.reeve.cli;

import dev.reeve.api.LogRecord;
import dev.reeve.api.ServiceStatus;
import dev.reeve.api.request.ProjectRequest;
import dev.reeve.base.value.Signal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "kill",
        description = {
            "Send a signal to the main process of services.",
            "If it ends the process, the restart policy applies, as after any crash."
        },
        footer = """

                Examples:
                  reeve kill -s HUP nginx    Have nginx read its configuration again
                  reeve kill worker          SIGKILL""")
final class KillCommand extends ChangeCommand {
    @Parameters(paramLabel = "SERVICE", description = "Without any, all of the project's.")
    List<String> services = new ArrayList<>();

    @Option(
            names = {"-s", "--signal"},
            order = 1,
            paramLabel = "SIGNAL",
            description = "A name or a number. The default is SIGKILL.")
    String signal = "SIGKILL";

    @Override
    int run(CommandEnvironment context) throws IOException, InterruptedException {
        Signal parsed = Signal.parse(signal);
        List<ServiceStatus> signalled =
                context.agent().handle(new ProjectRequest.Kill(projectName(context), services, parsed));
        if (json) {
            context.console().json(Map.of("services", signalled));
        } else {
            signalled.forEach(service -> context.console()
                    .result(LogRecord.label(service.id()) + ": sent " + parsed + " to PID " + service.pid()));
        }
        return 0;
    }
}
