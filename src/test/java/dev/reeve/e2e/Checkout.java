package dev.reeve.e2e;

import dev.reeve.testing.TestFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The checkout under test, built once with and once without sanitizers, at a path that a plain user can read. */
final class Checkout {
    static final Path SOURCES = Path.of("").toAbsolutePath();
    private static final Map<Boolean, Path> CLIENTS = new HashMap<>();

    /** In the lab, a system property names the checkout that the host built. */
    private static Path root = Optional.ofNullable(System.getProperty("lab.checkout"))
            .map(Path::of)
            .orElse(null);

    private Checkout() {}

    static synchronized Path root() {
        if (root == null) {
            root = isReadableByAll() ? build(SOURCES) : null;
            if (root == null || !isOpenToAll(root)) {
                Path copy = scratchDirectory();
                Runtime.getRuntime().addShutdownHook(new Thread(() -> delete(copy)));
                copyBuild(SOURCES, copyTo(copy));
                root = build(copy);
            }
        }
        return root;
    }

    /**
     * Returns {@code ./reeve}, or in the lab the ordinary build's client: the launcher and sanitizers are slow to
     * emulate.
     */
    static Path launcher() {
        return Path.of(System.getProperty("lab.client", root().resolve("reeve").toString()));
    }

    static Path plainClient() {
        return client(false);
    }

    /** Returns the thin client that {@code ./reeve} would exec. */
    static synchronized Path client(boolean sanitized) {
        return CLIENTS.computeIfAbsent(sanitized, _ -> {
            List<String> build = List.of(
                    "env",
                    "REEVE_SANITIZE=" + (sanitized ? "1" : ""),
                    root().resolve("scripts/build").toString());
            return Path.of(run(build).exits(0).out().strip(), "reeve-client");
        });
    }

    static Path scratchDirectory() {
        try {
            return Files.setPosixFilePermissions(
                    Files.createTempDirectory("reeve-test-"), PosixFilePermissions.fromString("rwxr-xr-x"));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** Copies the files of a fresh clone into the directory. */
    static Path copyTo(Path directory) {
        run(List.of(
                        "cp",
                        "-r",
                        "reeve",
                        "pom.xml",
                        ".mvn",
                        "scripts",
                        "src",
                        "examples",
                        "packaging",
                        "docs",
                        "README.md",
                        "CHANGELOG.md",
                        "CONTRIBUTING.md",
                        directory.toString()))
                .exits(0);
        run(List.of("chmod", "-R", "a+rX", directory.toString())).exits(0);
        return directory;
    }

    /**
     * Copies the original's ordinary build into a copy of the checkout. The start-up cache needs the jars' original
     * times.
     */
    static void copyBuild(Path original, Path copy) {
        String script = """
                build=$(REEVE_SANITIZE= "$0/scripts/build")
                mkdir "$1/.build"
                cp -a "$build" "$1/.build/"
                chmod -R a+rX "$1/.build"
                """;
        run(List.of("sh", "-ec", script, original.toString(), copy.toString())).exits(0);
    }

    static void delete(Path directory) {
        run(List.of("rm", "-rf", "--one-file-system", directory.toString())).exits(0);
    }

    /** Returns the sanitizer reports of all tests so far. */
    static List<String> findings() {
        return TestFiles.list(root().resolve(".build")).stream()
                .flatMap(build ->
                        Files.isDirectory(build) ? TestFiles.list(build.resolve("findings")).stream() : Stream.empty())
                .map(TestFiles::read)
                .toList();
    }

    private static Path build(Path checkout) {
        for (String sanitize : List.of("", "1")) {
            run(List.of(
                            "sh",
                            "-c",
                            "umask 022; REEVE_SANITIZE=$1 exec \"$0\" --version",
                            checkout.resolve("reeve").toString(),
                            sanitize))
                    .exits(0);
        }
        return checkout;
    }

    private static boolean isReadableByAll() {
        List<String> command = new ArrayList<>(TestUser.PLAIN_USER.prefix());
        command.addAll(List.of("test", "-x", SOURCES.resolve("reeve").toString()));
        return run(command).exitCode() == 0;
    }

    private static boolean isOpenToAll(Path checkout) {
        List<String> command = new ArrayList<>(TestUser.PLAIN_USER.prefix());
        command.addAll(
                List.of("env", "HOME=/nonexistent", checkout.resolve("reeve").toString(), "--version"));
        return run(command).exitCode() == 0;
    }

    private static TestProcess run(List<String> command) {
        return new TestProcess(command, SOURCES, System.getenv(), SOURCES.resolve("target"));
    }
}
