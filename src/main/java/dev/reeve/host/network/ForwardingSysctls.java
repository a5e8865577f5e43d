package dev.reeve.host.network;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Enables and disables IPv4 forwarding for each interface. It never writes {@code ip_forward}. That would reset other
 * sysctls, and would hide whether the administrator, Docker or libvirt also wants forwarding.
 *
 * <p>It marks each interface that it enables in the {@code tag} sysctl. The kernel therefore holds the record: all
 * agents share it, it survives a crash, a reboot clears it with the setting, and a new interface inherits both from
 * {@code default}.
 */
record ForwardingSysctls(Path sysctls) {
    static final ForwardingSysctls OF_HOST = new ForwardingSysctls(Path.of("/proc/sys/net/ipv4"));

    private static final String DEFAULT = "default";
    private static final String FORWARDING = "forwarding";
    private static final String TAG = "tag";

    /** "RV" in the upper half of the tag, which a user's small numbers leave free. */
    private static final int MARK = 0x5256_0000;

    private static final int MARK_BITS = 0xffff_0000;
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration LOCK_PAUSE = Duration.ofMillis(5);

    /**
     * Stops other agents from changing forwarding or their guards, but does not wait forever for one that hangs. The
     * lock file is never written. It was chosen because each network namespace has one, and only root can open it.
     */
    Closeable lock() throws IOException, InterruptedException {
        Path lock = sysctls.resolve("route/flush");
        if (!Files.isWritable(lock)) {
            return () -> {}; // no agent in this namespace can change a sysctl
        }
        FileChannel file = FileChannel.open(lock, StandardOpenOption.WRITE);
        try {
            long deadline = CurrentProcess.monotonicMillis() + LOCK_TIMEOUT.toMillis();
            while (file.tryLock() == null && CurrentProcess.monotonicMillis() < deadline) {
                Thread.sleep(LOCK_PAUSE);
            }
            return file;
        } catch (IOException | InterruptedException failure) {
            file.close();
            throw failure;
        }
    }

    /** Returns true if the host forwards on every interface. Reeve never enables that. */
    boolean isGlobal() throws IOException {
        return read("all", FORWARDING) != 0;
    }

    /** Returns the guard that must be loaded before {@link #turnOn}, or empty if the host already forwards. */
    Optional<ForwardingGuard> guard() throws IOException {
        if (isGlobal()) {
            return Optional.empty();
        }
        boolean coversNewLinks = !isEnabledByOthers(DEFAULT);
        List<String> listed = new ArrayList<>();
        for (String link : links()) {
            if (isEnabledByOthers(link) == coversNewLinks) {
                listed.add(link);
            }
        }
        return Optional.of(new ForwardingGuard(coversNewLinks, listed));
    }

    /** Replies to containers may arrive on any interface, including one that appears while no agent runs. */
    void turnOn(ForwardingGuard guard) throws IOException {
        if (guard.coversNewLinks() && read(DEFAULT, FORWARDING) == 0) {
            for (String link : links()) {
                // The kernel copies a new default to each interface whose own value was never written.
                write(link, TAG, read(link, TAG));
            }
            turnOn(DEFAULT);
        }
        for (String link : links()) {
            if (guard.covers(link) && read(link, FORWARDING) == 0) {
                turnOn(link);
            }
        }
    }

    private void turnOn(String link) throws IOException {
        write(link, TAG, (read(link, TAG) & ~MARK_BITS) | MARK);
        write(link, FORWARDING, 1);
    }

    /** Returns true if {@link #guard} and {@link #turnOn} would change nothing. */
    boolean matches(Optional<ForwardingGuard> guard) throws IOException {
        if (!guard().equals(guard)) {
            return false;
        }
        if (guard.isEmpty()) {
            return true;
        }
        for (String link : links()) {
            if (guard.get().covers(link) && read(link, FORWARDING) == 0) {
                return false;
            }
        }
        return read(DEFAULT, FORWARDING) != 0;
    }

    /** Returns true if there is anything to {@link #restore}. */
    boolean isChanged() throws IOException {
        for (String link : links()) {
            if (isMarked(link)) {
                return true;
            }
        }
        return isMarked(DEFAULT);
    }

    /** Disables what Reeve enabled. If someone has set {@code ip_forward} since, it only removes the marks. */
    void restore() throws IOException {
        boolean marksDefault = isMarked(DEFAULT);
        if (marksDefault) {
            turnOff(DEFAULT);
        }
        for (String link : links()) {
            if (isMarked(link)) {
                turnOff(link);
                unmark(link);
            }
        }
        if (marksDefault) {
            unmark(DEFAULT); // last, since the kernel may copy it to interfaces that are still on
        }
    }

    private void turnOff(String link) throws IOException {
        if (!isGlobal()) {
            write(link, FORWARDING, 0);
            if (isGlobal()) {
                write(link, FORWARDING, 1); // someone has just set ip_forward
            }
        }
    }

    private void unmark(String link) throws IOException {
        write(link, TAG, read(link, TAG) & ~MARK_BITS);
    }

    private boolean isEnabledByOthers(String link) throws IOException {
        return read(link, FORWARDING) != 0 && !isMarked(link);
    }

    private boolean isMarked(String link) throws IOException {
        return (read(link, TAG) & MARK_BITS) == MARK;
    }

    /** Lists the interfaces, except the loopback and containers' bridge ports, from which nothing is routed. */
    private List<String> links() throws IOException {
        return Directories.list(sysctls.resolve("conf")).stream()
                .map(directory -> directory.getFileName().toString())
                .filter(name -> !name.matches("all|default|lo|rv[0-9a-f]{6}v\\w+"))
                .toList();
    }

    /** Returns 0 if the interface has gone. A sysctl gives its value only to the first read, so this is buffered. */
    private int read(String link, String name) throws IOException {
        Path file = sysctls.resolve("conf", link, name);
        try {
            return Integer.parseInt(Files.readAllLines(file).getFirst().strip());
        } catch (IOException failure) {
            if (Files.exists(file)) {
                throw failure;
            }
            return 0;
        }
    }

    private void write(String link, String name, int value) throws IOException {
        Path file = sysctls.resolve("conf", link, name);
        try {
            Files.writeString(file, value + "\n", StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING);
        } catch (IOException failure) {
            if (Files.exists(file)) {
                throw failure;
            }
        }
    }
}
