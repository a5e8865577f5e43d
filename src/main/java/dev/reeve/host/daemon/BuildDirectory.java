package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The immutable directory that this program runs from. */
public record BuildDirectory(Path folder) {
    private static final String OPTION = "-Dreeve.build=";

    public static BuildDirectory current() {
        String directory = System.getProperty("reeve.build");
        if (directory == null) {
            throw DaemonFailure.of("Reeve must be started through its launcher, ./reeve.");
        }
        return new BuildDirectory(Path.of(directory));
    }

    public static String version() {
        return requireNonNullElse(BuildDirectory.class.getPackage().getImplementationVersion(), "unreleased");
    }

    /** Returns an ID that differs between builds of different sources. */
    public String id() {
        return folder.getFileName().toString();
    }

    /** Returns the build that a running daemon uses. */
    static Optional<BuildDirectory> of(int pid) {
        try {
            String commandLine = new String(Files.readAllBytes(Path.of("/proc/" + pid + "/cmdline")), UTF_8);
            return Arrays.stream(commandLine.split("\0", -1))
                    .filter(argument -> argument.startsWith(OPTION))
                    .map(argument -> new BuildDirectory(Path.of(argument.substring(OPTION.length()))))
                    .findFirst();
        } catch (IOException goneOrHidden) {
            return Optional.empty();
        }
    }

    /** Returns true if a daemon runs from another directory, which may be deleted now that this one is in use. */
    public boolean isOtherCopy(int pid) {
        return of(pid).filter(other -> !other.equals(this)).isPresent();
    }

    public Path shim() {
        return folder.resolve("reeve-shim");
    }

    Path keeper() {
        return folder.resolve("reeve-keeper");
    }

    public Path monitor() {
        return folder.resolve("reeve-vm");
    }

    public Path guestInit() {
        return folder.resolve("reeve-init");
    }

    public Path client() {
        return folder.resolve("reeve-client");
    }

    /** The client for a systemd unit. A packaged build uses the {@code current} link, which survives upgrades. */
    public Path stableClient() throws IOException {
        Path current = folder.resolveSibling("current");
        return Files.exists(current) && Files.isSameFile(current, folder)
                ? new BuildDirectory(current).client()
                : client();
    }

    /** Returns the command that runs Reeve in a new JVM. */
    public List<String> java(List<String> arguments) {
        return java(List.of(), "dev.reeve.Main", arguments);
    }

    /** Returns the command that runs a server, with the options that the thin client uses for {@code reeve serve}. */
    public List<String> server(List<String> arguments) {
        return java(List.of("@" + folder.resolve("server.options")), "dev.reeve.Main", arguments);
    }

    /** Returns the command that runs another main class, with additional JVM options. */
    public List<String> java(List<String> options, String mainClass, List<String> arguments) {
        List<String> command = new ArrayList<>(List.of(
                folder.resolve("java").toString(),
                "@" + folder.resolve("java.options"),
                OPTION + folder,
                "-Dorg.sqlite.lib.path=" + folder,
                "-XX:AOTCache=" + folder.resolve("reeve.aot"),
                "-cp",
                folder.resolve("reeve.jar").toString()));
        command.addAll(options);
        command.add(mainClass);
        command.addAll(arguments);
        return command;
    }
}
