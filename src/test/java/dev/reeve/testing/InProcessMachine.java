package dev.reeve.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.api.CommandContext;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.cli.Cli;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/** A machine whose commands run in the tests' own JVM. It has no build of Reeve, so it can start no daemon or shim. */
public class InProcessMachine extends TestMachine<InProcessCommand> {
    static {
        System.setProperty("reeve.build", "/nonexistent/in-process");
    }

    private final Path home;

    public InProcessMachine(Path base) throws IOException {
        super(base.toRealPath());
        Files.createDirectories(directory);
        home = directory.resolveSibling("home");
        environment.putAll(Map.of(
                "REEVE_HOME",
                home.toString(),
                "HOME",
                directory.toString(),
                "PATH",
                "/usr/bin:/bin",
                "REEVE_SYSTEMD",
                "no"));
    }

    @Override
    public final Path home() {
        return home;
    }

    public final ReeveHome reeveHome() {
        return ReeveHome.of(environment, directory, CurrentProcess.uid());
    }

    @Override
    public final InProcessCommand startReeve(String arguments) {
        return new InProcessCommand(List.of(arguments.split(" ", -1)), this, this::run);
    }

    /** Runs a command as its own JVM would, and returns the exit code. */
    protected int run(CommandContext command) {
        return Cli.runInOwnProcess(command);
    }

    /** Runs a command with {@code --json}, and returns the one error that it must print. */
    public final JsonNode expectJsonError(String arguments, int exitCode, String code) {
        CommandRun run = startReeve(arguments + " --json").exits(exitCode);
        assertThat(run.jsonLines()).as(arguments).hasSize(1);
        assertThat(run.json().get("code").asString()).as(arguments).isEqualTo(code);
        return run.json();
    }
}
