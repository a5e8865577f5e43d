package dev.reeve.linux;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What {@code /proc} says of a live process. */
public record ProcessEntry(ProcessId id, int parent, int session) {
    private static final Path PROC = Path.of("/proc");

    // Counted from the field after the process's name.
    private static final int STATE = 0;
    private static final int PARENT = 1;
    private static final int SESSION = 3;
    private static final int THREADS = 17;
    private static final int START = 19;

    /** Empty for one that is gone, or is only waiting to be reaped. */
    static Optional<ProcessEntry> read(int pid) {
        String stat = contents(pid, "stat");
        if (stat.isEmpty()) {
            return Optional.empty();
        }
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
        if ("ZX".contains(fields[STATE]) && Integer.parseInt(fields[THREADS]) <= 1) {
            return Optional.empty();
        }
        ProcessId id = new ProcessId(pid, Long.parseLong(fields[START]));
        return Optional.of(new ProcessEntry(id, Integer.parseInt(fields[PARENT]), Integer.parseInt(fields[SESSION])));
    }

    public static List<ProcessEntry> all() throws IOException {
        List<ProcessEntry> entries = new ArrayList<>();
        try (DirectoryStream<Path> folders = Files.newDirectoryStream(PROC, "[0-9]*")) {
            folders.forEach(folder ->
                    read(Integer.parseInt(folder.getFileName().toString())).ifPresent(entries::add));
        }
        return entries;
    }

    /** Whether the process began with {@code NAME=value} in its environment, as far as this user may see. */
    public boolean hasVariable(String assignment) {
        return ("\0" + contents(id.pid(), "environ")).contains("\0" + assignment + "\0");
    }

    private static String contents(int pid, String file) {
        try {
            return new String(Files.readAllBytes(PROC.resolve(pid + "/" + file)), ISO_8859_1);
        } catch (IOException goneOrHidden) {
            return "";
        }
    }
}
