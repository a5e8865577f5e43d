package dev.reeve.e2e;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.util.List;

/** The output of {@code scripts/package}, made once for all tests. */
final class TestPackages {
    private static Path directory;

    private TestPackages() {}

    /** Contains {@code reeve.deb}, the tarball, and the directory that the tarball unpacks to. */
    static synchronized Path directory() {
        assumeTrue(TestUser.testsRunAsRoot(), "needs root; run the tests as root to include it");
        if (directory == null) {
            Path made = Checkout.scratchDirectory();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Checkout.delete(made)));
            String script =
                    "DPKG_DEB_COMPRESSOR_TYPE=none scripts/package $0; cd $0; mv *.deb reeve.deb; tar -xzf *.tar.gz";
            new TestProcess(List.of("sh", "-ec", script, made.toString()), Checkout.root(), System.getenv(), made)
                    .exits(0);
            directory = made;
        }
        return directory;
    }

    /** Puts the tarball in the test's cache, so that its server does not make the same one again. */
    static void cacheTarball(TestBox box) {
        box.shell(
                "umask 077; mkdir -p $REEVE_HOME/cache/tarball; cp %s/*.tar.gz $REEVE_HOME/cache/tarball/reeve-%s.tar.gz"
                        .formatted(
                                directory(), Checkout.plainClient().getParent().getFileName()));
    }
}
