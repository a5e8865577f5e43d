package dev.reeve.e2e;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The last release, built from this checkout's history and cached in {@code target}. */
final class ReleasedBuild {
    private static final String COMMIT = "06e1357";

    /** Names a directory that the release's {@code scripts/build} made, for a checkout without history. */
    private static final String VARIABLE = "REEVE_TEST_RELEASE_BUILD";

    private static Path client;

    private ReleasedBuild() {}

    /** Returns its thin client, at a path that a plain user can read. */
    static synchronized Path client() {
        if (client == null) {
            Path build = System.getenv(VARIABLE) == null ? built() : Path.of(System.getenv(VARIABLE));
            Path copy = Checkout.scratchDirectory();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Checkout.delete(copy)));
            run("cp -a \"$0/.\" \"$1/release\" && chmod -R a+rX \"$1\"", build, copy)
                    .exits(0);
            client = copy.resolve("release/reeve-client");
        }
        return client;
    }

    /** Builds it if necessary. The sources stay out of {@code target}, where linters would find them. */
    private static Path built() {
        Path kept = Checkout.SOURCES.resolve("target/release-" + COMMIT);
        if (Files.notExists(kept.resolve("java"))) {
            assumeTrue(
                    run("git cat-file -e " + COMMIT + "^{commit}", kept, kept).exitCode() == 0,
                    "needs the commit " + COMMIT + " (git fetch --unshallow), or its build in " + VARIABLE);
            Path sources = Checkout.scratchDirectory();
            try {
                run("""
                        git archive %s | tar -x -C "$1"
                        build=$(REEVE_SANITIZE= "$1/scripts/build")
                        rm -rf "$0" "$0.new"
                        cp -a "$build" "$0.new"
                        mv "$0.new" "$0"
                        """.formatted(COMMIT), kept, sources).exits(0);
            } finally {
                Checkout.delete(sources);
            }
        }
        return kept;
    }

    private static TestProcess run(String script, Path first, Path second) {
        return new TestProcess(
                List.of("bash", "-o", "pipefail", "-ec", script, first.toString(), second.toString()),
                Checkout.SOURCES,
                System.getenv(),
                Checkout.SOURCES.resolve("target"));
    }
}
