package dev.reeve.cli;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.HostProgram;
import dev.reeve.base.value.ShellWords;
import dev.reeve.host.daemon.BuildDirectory;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.sources.ManifestFinder;
import dev.reeve.manifest.spec.ServiceSpec;
import dev.reeve.server.provisioning.RuntimeTarball;
import dev.reeve.server.site.ProjectCopy;
import dev.reeve.server.site.SshTarget;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;

/** Runs a command on another machine for {@code reeve -H HOST}, after copying any project that it reads. */
final class RemoteCommand {
    /** These describe the local machine, so they are not sent. */
    private static final Pattern LOCAL_VARIABLES =
            Pattern.compile("HOME|PATH|PWD|USER|LOGNAME|SHELL|LANG|TZ|TERM|HOSTNAME|_|(XDG|SSH|REEVE|LC|LD)_.*");

    private final CommandEnvironment context;
    private final SshTarget local;
    private final SshTarget remote;
    private final List<String> arguments;
    private final Map<String, String> variables = new TreeMap<>();

    RemoteCommand(CommandEnvironment context, String destination, List<String> arguments) {
        this.context = context;
        this.local = SiteCommand.localTarget(context, context.caller().directory());
        this.remote = local.at(destination);
        this.arguments = arguments;
    }

    /** ssh replaces this process, except for {@code exec}, {@code run} and {@code --json}. */
    int run(CommandLine command, boolean json) throws IOException, InterruptedException {
        Optional<ManifestOptions> request = command.getMixins().get("project") instanceof ProjectOptions options
                ? Optional.of(options.request(context.caller()))
                : Optional.empty();
        if (request.isPresent() && Set.of("up", "run", "check").contains(command.getCommandName())) {
            copy(request.get(), servicesNamedBy(command.getCommand()));
        } else if (request.isPresent()
                && request.get().project() == null
                && !ManifestFinder.files(request.get(), context.host()).isEmpty()) {
            variables.put(ProjectName.VARIABLE, new Manifest(request.get(), context.host()).name());
        } else {
            Optional.ofNullable(context.variables().get(ProjectName.VARIABLE))
                    .ifPresent(name -> variables.put(ProjectName.VARIABLE, name));
        }
        if (command.getCommand() instanceof ServerCommand.Init) {
            install();
        }
        String script = "place=" + SshTarget.projects() + "$1; [ ! -d \"$place\" ] || cd \"$place\"; " + exports()
                + "; shift 2; "
                + request.map(given -> manifestSetting(command, given)).orElse("") + "exec reeve \"$@\"";
        List<String> words =
                new ArrayList<>(List.of(context.caller().directory().toString(), settings()));
        words.addAll(arguments);
        context.console().flush();
        boolean terminal =
                CurrentProcess.isTerminal(0) && context.caller().terminal().out();
        if (command.getCommand() instanceof SessionCommand) {
            return new SshSession(remote).run(terminal, script, words, context.variables());
        }
        List<String> ssh = remote.attended(terminal, script, words);
        if (json) {
            return runForJson(ssh);
        }
        CurrentProcess.exec(ssh, context.variables());
        throw new AssertionError("exec returned");
    }

    /** Reports the failures that print no JSON themselves: those of ssh, the remote shell and an earlier Reeve. */
    private int runForJson(List<String> command) throws IOException, InterruptedException {
        Process ssh = HostProgram.startWithPipedOutput(command, context.variables());
        Runtime.getRuntime().addShutdownHook(new Thread(ssh::destroy));
        long printed = ssh.getInputStream().transferTo(context.caller().out());
        int code = ssh.waitFor();
        if (code == ErrorCode.HOST_UNREACHABLE.exitCode()) {
            context.console().fail(ErrorCode.HOST_UNREACHABLE, "ssh could not connect, or lost its connection.");
        } else if (code != 0 && printed == 0) {
            context.console().fail(ErrorCode.FAILED, "The remote command failed. Its error is on stderr.");
        }
        return code;
    }

    /** Names the manifest for `down --volumes`, so that a machine without a copy does not delete by project name. */
    private String manifestSetting(CommandLine command, ManifestOptions request) {
        boolean deletesData = command.getCommand() instanceof DownCommand down && down.volumes;
        List<Path> files = deletesData ? ManifestFinder.files(request, context.host()) : List.of();
        return files.isEmpty()
                ? ""
                : "export COMPOSE_FILE=" + SshTarget.projects()
                        + ShellWords.quote(files.getFirst().toString()) + "; ";
    }

    private static List<String> servicesNamedBy(Object verb) {
        return switch (verb) {
            case UpCommand up -> up.services;
            case CheckCommand check -> check.services;
            case SessionCommand session -> List.of(session.service);
            default -> List.of();
        };
    }

    /** Includes the services of other profiles, which may be running remotely, unless they are invalid here. */
    private List<ServiceSpec> everyService(ManifestOptions request, Project project) {
        try {
            return new Manifest(request, new RecordingHost(context.host(), false))
                    .project(List.copyOf(project.defined()))
                    .services();
        } catch (InvalidManifestException notAllOfThem) {
            return project.services();
        }
    }

    private void copy(ManifestOptions request, List<String> named) throws IOException, InterruptedException {
        List<String> files = new ArrayList<>(ManifestFinder.named(request, context.host()));
        files.addAll(ManifestFinder.namedEnvFiles(request));
        if (files.stream().anyMatch(file -> file.startsWith("/"))) {
            throw new InvalidValueException("With -H, name the manifest and env files by relative paths.");
        }
        RecordingHost host = new RecordingHost(context.host(), false);
        Project project = new Manifest(request, host).project(List.of());
        List<String> usual = project.services().stream().map(ServiceSpec::name).toList();
        if (!usual.containsAll(named)) {
            project = new Manifest(request, host)
                    .project(Stream.concat(usual.stream(), named.stream()).toList());
        }
        variables.putAll(variablesFor(request, named));
        install();
        Path directory = requireNonNull(project.manifest().getParent());
        new ProjectCopy(local, remote, directory, everyService(request, project), host.files(), context.console()::warn)
                .send();
    }

    /** Reads the project as the other machine will, and returns the variables that it uses. */
    private Map<String, String> variablesFor(ManifestOptions request, List<String> named) {
        Manifest manifest = new Manifest(request, new RecordingHost(context.host(), false));
        Project _ = manifest.project(named);
        Set<String> used = new HashSet<>(manifest.usedVariables());
        used.addAll(List.of("COMPOSE_PROFILES", "COMPOSE_REMOVE_ORPHANS", ProjectName.VARIABLE));
        used.removeIf(name ->
                !name.matches("[A-Za-z_]\\w*") || LOCAL_VARIABLES.matcher(name).matches());
        Map<String, String> sent = new TreeMap<>(request.environment());
        sent.keySet().retainAll(used);
        return sent;
    }

    private void install() throws IOException, InterruptedException {
        RuntimeTarball tarball = new RuntimeTarball(context.home(), BuildDirectory.current(), local.environment());
        remote.install(tarball, context.console()::note);
    }

    /** Any variable but the project's name may be a secret, which must not appear in a command's arguments. */
    private boolean sendsVariablesInFile() {
        return !Set.of(ProjectName.VARIABLE).containsAll(variables.keySet());
    }

    private String exports() {
        return sendsVariablesInFile()
                ? ". \"$2\"; rm \"$2\""
                : "[ -z \"$2\" ] || export " + ProjectName.VARIABLE + "=\"$2\"";
    }

    private String settings() throws IOException, InterruptedException {
        if (!sendsVariablesInFile()) {
            return variables.getOrDefault(ProjectName.VARIABLE, "");
        }
        StringBuilder script = new StringBuilder();
        variables.forEach((name, value) -> script.append("export " + name + "=" + ShellWords.quote(value) + "\n"));
        return remote.shell("file=$(mktemp) && cat >\"$file\" && echo \"$file\"")
                .run(script.toString())
                .stripTrailing();
    }
}
