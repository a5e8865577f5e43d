package dev.reeve.api.change;

import static java.util.stream.Collectors.joining;

import dev.reeve.api.ChangeResult;
import dev.reeve.api.DataItem;
import dev.reeve.api.Event;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The result of deleting a project's data.
 *
 * @param items what was deleted, and what was kept for another project
 * @param failure a sentence that says why the deletion stopped; null if it finished
 */
public record DataDeletion(
        String project, List<DataItem> items, @Nullable String failure) {
    /** The note for an {@code up} that has to wait for a deletion. */
    public static String waitingFor(String project) {
        return "waiting for `down --volumes` of " + project + " to finish";
    }

    public List<DataItem> deleted() {
        return items.stream().filter(item -> !item.wasKept()).toList();
    }

    public List<Event> events(Instant time) {
        List<Event> events = new ArrayList<>();
        for (DataItem item : deleted()) {
            events.add(event(time, item.describe() + " deleted").at(0, item.node()));
        }
        if (failure != null) {
            events.add(event(time, "not all data was deleted. " + failure));
        }
        return events;
    }

    private Event event(Instant time, String message) {
        return Event.about(project, 0, time, Event.Type.DATA_DELETED, message);
    }

    /** Completes the result of the {@code down} that asked for the deletion. Throws if the deletion did not finish. */
    public ChangeResult addTo(ChangeResult down) {
        if (failure == null) {
            return down.withData(
                    deleted(), items.stream().filter(DataItem::wasKept).toList());
        }
        String gone = deleted().stream().map(DataItem::describe).collect(joining(", "));
        throw new RefusedException(
                ErrorCode.UNAVAILABLE,
                project + " is down, but not all of its data is deleted. " + failure
                        + (gone.isEmpty() ? "" : " Deleted so far: " + gone + ".") + " Run this again later.");
    }
}
