package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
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
            throw new RefusedException(ErrorCode.DAEMON_FAILED, "Reeve must be started through its launcher, ./reeve.");
        }
        return new BuildDirectory(Path.of(directory));
    }

    public static String version() {
        return requireNonNullElse(BuildDirectory.class.getPackage().getImplementationVersion(), "unreleased");
    }

    /** Differs between any two builds of different sources. */
    public String id() {
        return folder.getFileName().toString();
    }

    /** The one that a daemon runs from. */
    static Optional<BuildDirectory> of(int pid) {
        try {
            String words = new String(Files.readAllBytes(Path.of("/proc/" + pid + "/cmdline")), UTF_8);
            return Arrays.stream(words.split("\0", -1))
                    .filter(word -> word.startsWith(OPTION))
                    .map(word -> new BuildDirectory(Path.of(word.substring(OPTION.length()))))
                    .findFirst();
        } catch (IOException goneOrHidden) {
            return Optional.empty();
        }
    }

    /** Whether a daemon runs from another directory, which may be deleted now that this one is used. */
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

    /** The client for a unit to run: where a package has installed this build, by the link that an upgrade moves. */
    public Path lastingClient() throws IOException {
        Path current = folder.resolveSibling("current");
        return Files.exists(current) && Files.isSameFile(current, folder)
                ? new BuildDirectory(current).client()
                : client();
    }

    /** The command that runs Reeve in a new JVM. */
    public List<String> java(List<String> arguments) {
        return java(List.of(), "dev.reeve.Main", arguments);
    }

    /** The same for a server, as the thin client runs {@code reeve serve}. */
    public List<String> server(List<String> arguments) {
        return java(List.of("@" + folder.resolve("server.options")), "dev.reeve.Main", arguments);
    }

    /** The same for another of its programs, with further options for the JVM. */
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
