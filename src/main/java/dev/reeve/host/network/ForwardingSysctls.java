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
 * Turns IPv4 forwarding on for each interface, and off again. It never writes {@code ip_forward}: that would reset other
 * sysctls, and hide the moment when the host's owner, Docker or libvirt asks for forwarding of their own.
 *
 * <p>Each interface that it turns on is marked in its sysctl {@code tag}. So the record is the kernel's: all agents share
 * it, a crash keeps it, a reboot clears it with the setting, and a new interface inherits both from {@code default}.
 */
record ForwardingSysctls(Path sysctls) {
    static final ForwardingSysctls OF_HOST = new ForwardingSysctls(Path.of("/proc/sys/net/ipv4"));

    private static final String DEFAULT = "default";
    private static final String FORWARDING = "forwarding";
    private static final String TAG = "tag";

    /** "RV", in the half of the tag that a user's own numbers leave free. */
    private static final int MARK = 0x5256_0000;

    private static final int MARK_BITS = 0xffff_0000;
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration LOCK_PAUSE = Duration.ofMillis(5);

    /**
     * Keeps the host's other agents from changing forwarding or their guards, but gives up on one that hangs. The file
     * is only locked: it is one that each network namespace has, and only root can open.
     */
    Closeable lock() throws IOException, InterruptedException {
        Path lock = sysctls.resolve("route/flush");
        if (!Files.isWritable(lock)) {
            return () -> {}; // then no agent here can change a sysctl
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

    /** Whether the host forwards on every interface, which is never Reeve's doing. */
    boolean isGlobal() throws IOException {
        return read("all", FORWARDING) != 0;
    }

    /** The guard that must be in place before {@link #turnOn}; empty if the host forwards by itself. */
    Optional<ForwardingGuard> guard() throws IOException {
        if (isGlobal()) {
            return Optional.empty();
        }
        boolean coversNewLinks = !isOwners(DEFAULT);
        List<String> listed = new ArrayList<>();
        for (String link : links()) {
            if (isOwners(link) == coversNewLinks) {
                listed.add(link);
            }
        }
        return Optional.of(new ForwardingGuard(coversNewLinks, listed));
    }

    /** Answers to containers may arrive on any interface, including one that appears while no agent runs. */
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

    /** Whether {@link #guard} and {@link #turnOn} would change nothing. */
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

    /** Whether there is anything to {@link #restore}. */
    boolean isChanged() throws IOException {
        for (String link : links()) {
            if (isMarked(link)) {
                return true;
            }
        }
        return isMarked(DEFAULT);
    }

    /** Turns off what Reeve turned on. If the owner has set {@code ip_forward} since, it only removes the marks. */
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
                write(link, FORWARDING, 1); // it was set in between
            }
        }
    }

    private void unmark(String link) throws IOException {
        write(link, TAG, read(link, TAG) & ~MARK_BITS);
    }

    private boolean isOwners(String link) throws IOException {
        return read(link, FORWARDING) != 0 && !isMarked(link);
    }

    private boolean isMarked(String link) throws IOException {
        return (read(link, TAG) & MARK_BITS) == MARK;
    }

    /** Without the loopback interface and containers' ports on bridges, from which nothing is routed. */
    private List<String> links() throws IOException {
        return Directories.list(sysctls.resolve("conf")).stream()
                .map(directory -> directory.getFileName().toString())
                .filter(name -> !name.matches("all|default|lo|rv[0-9a-f]{6}v\\w+"))
                .toList();
    }

    /** Gives 0 for an interface that has gone. A sysctl yields its number only to the first read, so that is buffered. */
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
