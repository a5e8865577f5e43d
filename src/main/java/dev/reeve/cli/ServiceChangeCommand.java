package dev.reeve.cli;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.request.Request;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Parameters;

/** A command that acts on some or all of a running project's services. */
abstract class ServiceChangeCommand extends ChangeCommand {
    @Parameters(paramLabel = "SERVICE", description = "Default: all of the project's services.")
    List<String> services = new ArrayList<>();

    int apply(CommandEnvironment context, Request<ChangeResult> change) throws IOException, InterruptedException {
        ChangeResult outcome = context.sendWithProgress(change);
        return printResult(context, outcome, outcome.stateCounts());
    }
}
