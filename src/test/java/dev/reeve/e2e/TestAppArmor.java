package dev.reeve.e2e;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Debian's apparmor package. It is only unpacked, because installing it would load profiles into this machine's kernel.
 */
final class TestAppArmor {
    /** In the lab, which has no network, a system property names the host's copy. */
    private static Path directory = Optional.ofNullable(System.getProperty("lab.apparmor"))
            .map(Path::of)
            .orElse(null);

    private TestAppArmor() {}

    /** Returns the directory that contains {@code apparmor_parser} and {@code apparmor.d}. */
    static synchronized Path directory() {
        if (directory == null) {
            Path made = Checkout.scratchDirectory();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Checkout.delete(made)));
            String script = """
                    apt-get download -qq -o APT::Sandbox::User="$(id -un)" apparmor
                    dpkg-deb --extract apparmor_*.deb unpacked
                    cp -a "$(find unpacked -type f -path '*sbin/apparmor_parser')" unpacked/etc/apparmor.d .""";
            new TestProcess(List.of("sh", "-ec", script), made, System.getenv(), made).exits(0);
            directory = made;
        }
        return directory;
    }
}
