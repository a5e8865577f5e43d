package dev.reeve.agent;

import dev.reeve.api.Event;
import dev.reeve.daemon.Home;
import dev.reeve.manifest.spec.ByteSize;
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

/** How much room is left where Reeve writes. Only the loop's thread calls it. */
final class Disks {
    private static final long USUAL_MARGIN = 2L << 30;
    private static final int SHARE_OF_SMALL_DISK = 10;

    record Reading(Path folder, long freeBytes, boolean low) {
        String alert() {
            return "Disk space is low: " + new ByteSize(freeBytes).roughly() + " is free for " + folder
                    + ". Make room there; `reeve image prune` may help.";
        }
    }

    private final List<Path> folders;
    private final @Nullable ByteSize margin;
    private final Set<Path> low = new HashSet<>();

    Disks(Home home, @Nullable ByteSize margin) {
        this.folders = List.of(
                home.state(),
                home.log(),
                home.cache(),
                home.state().resolve("images"),
                home.state().resolve("volumes"));
        this.margin = margin;
    }

    /** One for each disk. {@code news} hears when one has become low, or is no longer. */
    List<Reading> read(BiConsumer<Event.Type, String> news) {
        Map<Long, Reading> byDevice = new LinkedHashMap<>();
        for (Path folder : folders) {
            long total = folder.toFile().getTotalSpace();
            long free = folder.toFile().getUsableSpace();
            long least = margin != null ? margin.bytes() : Math.min(USUAL_MARGIN, total / SHARE_OF_SMALL_DISK);
            if (total > 0) {
                byDevice.putIfAbsent(deviceOf(folder), new Reading(folder, free, free < least));
            }
        }
        for (Reading disk : byDevice.values()) {
            if (disk.low() && low.add(disk.folder())) {
                news.accept(Event.Type.DISK_LOW, disk.alert());
            } else if (!disk.low() && low.remove(disk.folder())) {
                news.accept(Event.Type.DISK_RECOVERED, "There is room again for " + disk.folder() + ".");
            }
        }
        return List.copyOf(byDevice.values());
    }

    private static long deviceOf(Path folder) {
        try {
            return (Long) Files.getAttribute(folder, "unix:dev");
        } catch (IOException goneMeanwhile) {
            return -1;
        }
    }
}
