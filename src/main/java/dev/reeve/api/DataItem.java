package dev.reeve.api;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.host.volume.Volumes;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A piece of data that a command deleted, or kept.
 *
 * @param name a volume's, {@code VOLUME/SNAPSHOT}, or for logs and a data directory {@code SERVICE.REPLICA}
 * @param node in a fleet, where it was
 * @param reason why it was kept
 */
public record DataItem(
        Kind kind,
        String name,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String node,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String reason) {
    public enum Kind {
        VOLUME,
        SNAPSHOT,
        DATA_FOLDER,
        LOGS
    }

    public DataItem(Kind kind, String name) {
        this(kind, name, null, null);
    }

    /** A volume and each of its snapshots. */
    public static List<DataItem> of(Volumes.Info volume) {
        return Stream.concat(
                        Stream.of(new DataItem(Kind.VOLUME, volume.name(), volume.node(), null)),
                        volume.snapshots().stream()
                                .map(snapshot -> new DataItem(
                                        Kind.SNAPSHOT, volume.name() + "/" + snapshot, volume.node(), null)))
                .toList();
    }

    public DataItem on(String where) {
        return new DataItem(kind, name, where, reason);
    }

    public boolean wasKept() {
        return reason != null;
    }

    public String describe() {
        String noun = switch (kind) {
            case VOLUME -> "volume ";
            case SNAPSHOT -> "snapshot ";
            case DATA_FOLDER -> "data directory of ";
            case LOGS -> "logs of ";
        };
        return noun + name + (node == null ? "" : " on " + node);
    }

    /** For a deletion that got only so far. */
    public static RefusedException incomplete(String project, List<DataItem> items, String why) {
        List<String> gone = items.stream()
                .filter(item -> !item.wasKept())
                .map(DataItem::describe)
                .toList();
        return new RefusedException(
                ErrorCode.UNAVAILABLE,
                project + " is down, but not all of its data is deleted. " + why
                        + (gone.isEmpty() ? "" : " Deleted so far: " + String.join(", ", gone) + ".")
                        + " Run this again later.");
    }
}
