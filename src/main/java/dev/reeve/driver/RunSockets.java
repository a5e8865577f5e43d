package dev.reeve.driver;

import dev.reeve.base.linux.KernelFile;
import dev.reeve.base.linux.ListeningSocket;
import dev.reeve.base.linux.ProcessEntry;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.value.Port;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** The listening sockets in a run's network namespace, and the first argument of each of its processes. */
public record RunSockets(List<Port> ports, boolean unixListener, List<String> programs) {
    private static final String UNIX = "unix";
    private static final String PROGRAMS = "programs";
    private static final int FLAGS = 3;
    private static final String ACCEPTS_CONNECTIONS = "00010000";

    /** Reads the sockets of a run on the host's kernel. */
    public static RunSockets of(ProcessId main) throws IOException {
        Map<String, List<String>> tables = new HashMap<>();
        for (String table :
                Stream.concat(ListeningSocket.TABLES.stream(), Stream.of(UNIX)).toList()) {
            String text = KernelFile.read("/proc/" + main.pid() + "/net/" + table);
            tables.put(table, text.lines().toList());
        }
        Stream<String> programs = Stream.concat(Stream.of(main.pid()), ProcessEntry.descendants(main.pid()).stream())
                .map(pid -> KernelFile.read("/proc/" + pid + "/cmdline").split("\0", 2)[0]);
        tables.put(PROGRAMS, programs.toList());
        return of(tables);
    }

    /** Parses a report in which each table of {@code /proc/net} follows a line with {@code #} and its name. */
    public static RunSockets parse(String report) throws IOException {
        Map<String, List<String>> tables = new HashMap<>();
        List<String> table = new ArrayList<>();
        for (String line : report.lines().toList()) {
            if (line.startsWith("#")) {
                table = tables.computeIfAbsent(line.substring(1), _ -> new ArrayList<>());
            } else {
                table.add(line);
            }
        }
        return of(tables);
    }

    private static RunSockets of(Map<String, List<String>> tables) throws IOException {
        Function<String, Stream<String>> rows = table -> tables.getOrDefault(table, List.of()).stream();
        try {
            List<Port> ports = ListeningSocket.TABLES.stream()
                    .flatMap(table -> ListeningSocket.parse(table, rows.apply(table)))
                    .map(ListeningSocket::port)
                    .toList();
            boolean unixListener = rows.apply(UNIX)
                    .map(line -> line.strip().split(" +", -1))
                    .anyMatch(fields -> fields.length > FLAGS && fields[FLAGS].equals(ACCEPTS_CONNECTIONS));
            return new RunSockets(ports, unixListener, rows.apply(PROGRAMS).toList());
        } catch (RuntimeException malformed) {
            throw new IOException("its table of sockets is malformed", malformed);
        }
    }
}
