package dev.reeve.agent.loop;

import dev.reeve.api.Event;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.daemon.ReeveHome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Watches the free space on the disks that Reeve writes to. Only the loop's thread calls it. */
public final class DiskSpaceMonitor {
    private static final long DEFAULT_MARGIN = 2L << 30;
    private static final int SHARE_OF_SMALL_DISK = 10;

    public record Reading(Path directory, long freeBytes, boolean low) {
        String alert() {
            return "Disk space is low: " + new ByteSize(freeBytes).formatRounded() + " is free for " + directory
                    + ". Make room there; `reeve image prune` may help.";
        }
    }

    private final List<Path> directories;
    private final @Nullable ByteSize margin;
    private final BiConsumer<Event.Type, String> events;
    private final Set<Path> low = new HashSet<>();

    DiskSpaceMonitor(ReeveHome home, @Nullable ByteSize margin, BiConsumer<Event.Type, String> events) {
        Path state = home.state();
        this.directories = List.of(state, home.log(), home.cache(), state.resolve("images"), state.resolve("volumes"));
        this.margin = margin;
        this.events = events;
    }

    /** Returns a reading for each disk. Records an event when a disk becomes low on space, or recovers. */
    public List<Reading> read() {
        Map<Long, Reading> byDevice = new LinkedHashMap<>();
        for (Path directory : directories) {
            long total = directory.toFile().getTotalSpace();
            long free = directory.toFile().getUsableSpace();
            long minimum = margin != null ? margin.bytes() : Math.min(DEFAULT_MARGIN, total / SHARE_OF_SMALL_DISK);
            if (total > 0) {
                byDevice.putIfAbsent(deviceOf(directory), new Reading(directory, free, free < minimum));
            }
        }
        for (Reading disk : byDevice.values()) {
            if (disk.low() && low.add(disk.directory())) {
                events.accept(Event.Type.DISK_LOW, disk.alert());
            } else if (!disk.low() && low.remove(disk.directory())) {
                events.accept(Event.Type.DISK_RECOVERED, "There is room again for " + disk.directory() + ".");
            }
        }
        return List.copyOf(byDevice.values());
    }

    private static long deviceOf(Path directory) {
        try {
            return (Long) Files.getAttribute(directory, "unix:dev");
        } catch (IOException goneMeanwhile) {
            return -1;
        }
    }
}
