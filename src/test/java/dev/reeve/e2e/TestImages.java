package dev.reeve.e2e;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** Makes the images of {@code scripts/test-images} once, and prepares a test to run them in a private network. */
public final class TestImages {
    private static final String LOAD_BOX = "\"$0\" image load <$IMAGES/box.tar";

    /** In the lab, a system property names the host's copy. */
    private static Path directory =
            Optional.ofNullable(System.getProperty("lab.images")).map(Path::of).orElse(null);

    private TestImages() {}

    /**
     * Returns the directory of the OCI layout {@code layout}, and of {@code box.tar}, a docker-archive with only
     * BusyBox.
     */
    public static synchronized Path directory() {
        assumeTrue(TestUser.testsRunAsRoot(), "the images are made, and their networks are isolated, as root");
        if (directory == null) {
            Path made = Checkout.scratchDirectory();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> Checkout.delete(made)));
            String script =
                    "scripts/test-images $0/layout; skopeo copy -q oci:$0/layout:box docker-archive:$0/box.tar:box:latest; chmod a+r $0/box.tar";
            new TestProcess(List.of("sh", "-ec", script, made.toString()), Checkout.SOURCES, System.getenv(), made)
                    .exits(0);
            directory = made;
        }
        return directory;
    }

    /** Moves the test into private namespaces, in which a plain user has what rootless containers need. */
    static void isolate(TestBox box) {
        box.environment.put("IMAGES", directory().toString());
        box.inNamespaces(List.of("--net", "--mount"), """
                ip link set lo up
                mkdir -p /dev/net
                mount -t tmpfs none /dev/net
                mknod -m 666 /dev/net/tun c 10 200
                echo %d:1000000:65536 >/dev/net/ranges
                chmod 644 /dev/net/ranges
                echo nameserver 198.51.100.2 >/dev/net/resolver
                chmod 644 /dev/net/resolver
                mount --bind /dev/net/resolver /etc/resolv.conf
                mount --bind /dev/net/ranges /etc/subuid
                mount --bind /dev/net/ranges /etc/subgid""".formatted(TestUser.NOBODY));
    }

    /** Isolates the test, and gives it the image {@code box}. */
    static void isolateWithImage(TestBox box) {
        isolate(box);
        addBoxImage(box);
    }

    /**
     * Gives a home that has no agent yet the image {@code box}. It copies a ready image store, because unpacking the
     * image takes a second of CPU. Another build, such as the release, loads the image itself.
     */
    static void addBoxImage(TestBox box) {
        if (!box.launcher.equals(Checkout.launcher())) {
            box.shell(LOAD_BOX);
            return;
        }
        box.shell("mkdir -p -m 700 \"$REEVE_HOME\" \"$REEVE_HOME/state\"");
        copy(box, imageStore(box.user()), box.home().resolve("state/images"));
    }

    /** Each user needs a separate store, because a plain user's images belong to subordinate IDs. */
    private static synchronized Path imageStore(TestUser user) {
        Path store = directory().resolve("store-" + user);
        if (Files.notExists(store)) {
            try (TestBox loader = new TestBox(user)) {
                isolate(loader);
                loader.shell(LOAD_BOX);
                copy(loader, loader.home().resolve("state/images"), store);
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }
        return store;
    }

    private static void copy(TestBox box, Path source, Path target) {
        box.startAsTester(List.of("cp", "-aT", source.toString(), target.toString()))
                .exits(0);
    }

    /** Lists the links, rules and mounts in the test's namespaces, and its agent's runtime files and cgroups. */
    static String hostState(TestBox box) {
        return box.shell("""
                ip -brief address; nft list ruleset; cut -d' ' -f5 /proc/self/mountinfo
                ls $REEVE_HOME/state/{containers/crun,microvm/drafts,volumes/.drafts,helpers/instances} 2>/dev/null | grep -v '^$\\|:$'
                ls -d $REEVE_HOME/state/{networks.json,containers/*.*} 2>/dev/null
                own=$("$0" agent status --json | grep -o 'reeve-[0-9a-f]\\{16\\}')
                find /sys/fs/cgroup -name "${own:-none}" 2>/dev/null; true""").out();
    }
}
