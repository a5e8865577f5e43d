package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A live process's entry in {@code /proc}. {@code cpu} includes the time of children that it has reaped. */
public record ProcessEntry(ProcessId id, int parent, int session, Duration cpu, long residentPages) {
    private static final int MILLISECONDS_PER_TICK = 10; // USER_HZ is 100 on every machine that Java runs on
    private static final Path PROC = Path.of("/proc");

    // Field positions in the stat file, counted from the field after the process's name.
    private static final int PARENT = 1;
    private static final int SESSION = 3;
    private static final int USER_TIME = 11; // followed by the system time, and the same two times for children
    private static final int THREADS = 17;
    private static final int START = 19;
    private static final int RESIDENT = 21;

    /** Returns empty if the process is gone or is a zombie. */
    public static Optional<ProcessEntry> read(int pid) {
        return parse(pid, contents(pid, "stat"));
    }

    /** Whether the process is alive. Also true if its entry is unreadable, as when descriptors have run out. */
    static boolean mayBeAlive(ProcessId id) {
        String stat = contents(id.pid(), "stat");
        return stat.isEmpty()
                ? Files.exists(PROC.resolve(id.pid() + "/stat"))
                : parse(id.pid(), stat).filter(entry -> entry.id().equals(id)).isPresent();
    }

    private static Optional<ProcessEntry> parse(int pid, String stat) {
        if (stat.isEmpty()) {
            return Optional.empty();
        }
        int stateAt = stat.lastIndexOf(')') + 2;
        long[] fields = numbers(stat.getBytes(ISO_8859_1), stateAt);
        if ("ZX".indexOf(stat.charAt(stateAt)) >= 0 && fields[THREADS] <= 1) {
            return Optional.empty();
        }
        long ticks = fields[USER_TIME] + fields[USER_TIME + 1] + fields[USER_TIME + 2] + fields[USER_TIME + 3];
        return Optional.of(new ProcessEntry(
                new ProcessId(pid, fields[START]),
                (int) fields[PARENT],
                (int) fields[SESSION],
                Duration.ofMillis(ticks * MILLISECONDS_PER_TICK),
                fields[RESIDENT]));
    }

    /** Parses without creating strings, because a status query reads every process. Negative fields come out wrong. */
    private static long[] numbers(byte[] stat, int from) {
        long[] fields = new long[RESIDENT + 1];
        int field = 0;
        for (int at = from; at < stat.length && field < fields.length; at++) {
            if (stat[at] == ' ') {
                field++;
            } else {
                fields[field] = fields[field] * 10 + stat[at] - '0';
            }
        }
        return fields;
    }

    public long residentBytes() {
        return residentPages * Pages.BYTES;
    }

    /** Holds the page size, so that the native call is made only on first use. */
    private static final class Pages {
        static final int BYTES = (int) Libc.callUnchecked("getpagesize");
    }

    /** Returns a best-effort list of a process's descendants. It is empty without {@code CONFIG_PROC_CHILDREN}. */
    public static List<Integer> descendants(int pid) {
        Set<Integer> found = new LinkedHashSet<>();
        Deque<Integer> pending = new ArrayDeque<>(List.of(pid));
        while (!pending.isEmpty()) {
            int parent = pending.remove();
            for (String task : KernelFile.list(PROC + "/" + parent + "/task")) {
                KernelFile.numbers(PROC + "/" + parent + "/task/" + task + "/children").stream()
                        .filter(found::add)
                        .forEach(pending::add);
            }
        }
        return List.copyOf(found);
    }

    public static List<ProcessEntry> all() throws IOException {
        DescriptorLimit.requireAvailable(); // an unreadable process would be mistaken for one that has exited
        List<ProcessEntry> entries = new ArrayList<>();
        try (DirectoryStream<Path> directories = Files.newDirectoryStream(PROC, "[0-9]*")) {
            directories.forEach(directory ->
                    read(Integer.parseInt(directory.getFileName().toString())).ifPresent(entries::add));
        }
        return entries;
    }

    /** Whether the process started with {@code NAME=value} in its environment. False if this user cannot read that. */
    public boolean hasVariable(String assignment) {
        return ("\0" + contents(id.pid(), "environ")).contains("\0" + assignment + "\0");
    }

    private static String contents(int pid, String file) {
        return KernelFile.read(PROC + "/" + pid + "/" + file);
    }
}
