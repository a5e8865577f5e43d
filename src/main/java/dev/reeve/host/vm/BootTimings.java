package dev.reeve.host.vm;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a monitor records of a boot: the VMM's PID, and the end of each phase by {@link CurrentProcess#monotonicMillis}. */
public record BootTimings(Map<String, Long> marks) {
    /** Each phase, with the mark that ends it. */
    private static final List<Map.Entry<String, String>> PHASES = List.of(
            Map.entry("prepare", "start_call"),
            Map.entry("kernel", "hello"),
            Map.entry("setup", "set_up"),
            Map.entry("launch", "launched"));

    static Path file(Path records) {
        return records.resolve("marks");
    }

    public static BootTimings read(Path records) throws IOException {
        Map<String, Long> marks = new HashMap<>();
        for (String line :
                Files.exists(file(records)) ? Files.readAllLines(file(records), ISO_8859_1) : List.<String>of()) {
            if (line.matches("\\w+=\\d{1,18}")) {
                marks.put(line.split("=", 2)[0], Long.parseLong(line.split("=", 2)[1]));
            }
        }
        return new BootTimings(marks);
    }

    public @Nullable Long vmmPid() {
        return marks.get("vmm_pid");
    }

    /** Returns the length in seconds of each finished phase, in order. */
    public Map<String, Double> phasesSince(long began) {
        Map<String, Double> seconds = new LinkedHashMap<>();
        long since = began;
        for (Map.Entry<String, String> phase : PHASES) {
            Long until = marks.get(phase.getValue());
            if (until != null) {
                seconds.put(phase.getKey(), (until - since) / 1000.0);
                since = until;
            }
        }
        return seconds;
    }
}
