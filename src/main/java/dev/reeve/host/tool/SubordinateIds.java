package dev.reeve.host.tool;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.host.shim.ShimRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** The additional user and group IDs that an unprivileged user may map into a user namespace. */
record SubordinateIds(Range users, Range groups) {
    record Range(long first, long count) {
        /** Returns the arguments of {@code newuidmap}: the user's ID maps to 0, and the range starts at 1. */
        List<String> mapping(int own) {
            return List.of(
                    ShimRequest.PID, "0", Integer.toString(own), "1", "1", Long.toString(first), Long.toString(count));
        }
    }

    String key() {
        return users.first() + ":" + groups.first();
    }

    long lastGroup() {
        return groups.first() > CurrentProcess.gid() ? groups.count() : 0;
    }

    static Optional<SubordinateIds> ofSelf() {
        return range(Path.of("/etc/subuid"))
                .flatMap(users -> range(Path.of("/etc/subgid")).map(groups -> new SubordinateIds(users, groups)));
    }

    private static Optional<Range> range(Path file) {
        List<String> names = List.of(CurrentProcess.userName(), Integer.toString(CurrentProcess.uid()));
        try {
            return Files.readAllLines(file, ISO_8859_1).stream()
                    .map(String::strip)
                    .filter(line -> line.matches("[^:]*:\\d{1,10}:\\d{1,10}"))
                    .map(line -> line.split(":", 3))
                    .filter(fields -> names.contains(fields[0]))
                    .map(fields -> new Range(Long.parseLong(fields[1]), Long.parseLong(fields[2])))
                    .findFirst();
        } catch (IOException none) {
            return Optional.empty();
        }
    }
}
