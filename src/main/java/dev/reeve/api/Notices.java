package dev.reeve.api;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Notice;
import dev.reeve.lifecycle.ServiceId;
import dev.reeve.manifest.spec.Values;
import java.time.Instant;
import java.util.List;

/** Puts the core's notices into words, as events. */
public final class Notices {
    private Notices() {}

    public static Event event(Notice notice, Instant time) {
        return switch (notice) {
            case Notice.StateChanged(InstanceView view) ->
                about(view, time, Event.Type.STATE_CHANGED, Values.name(view.state()));
            case Notice.HealthChanged(InstanceView view) ->
                about(view, time, Event.Type.HEALTH_CHANGED, Values.name(view.health()));
            case Notice.Removed(InstanceId id) -> Event.about(id, time, Event.Type.REMOVED, "removed");
            case Notice.UpdateComplete(ServiceId id) ->
                Event.about(id, time, Event.Type.UPDATE_COMPLETE, "update complete");
            case Notice.UpdateFailed(InstanceId id, String reason) ->
                Event.about(id, time, Event.Type.UPDATE_FAILED, "update failed: " + reason);
            case Notice.RolledBack(ServiceId id) ->
                Event.about(id, time, Event.Type.UPDATE_ROLLED_BACK, "update rolled back");
            case Notice.BootStarted(String project, String cause) ->
                Event.about(project, 0, time, Event.Type.BOOT_STARTED, "boot started " + cause);
            case Notice.LayerComplete(String project, int layer, List<String> services) ->
                new Event(
                        0,
                        time,
                        Event.Type.BOOT_LAYER_COMPLETE,
                        project,
                        null,
                        null,
                        null,
                        null,
                        null,
                        layer,
                        "layer " + layer + " complete: " + Values.some(services));
            case Notice.BootComplete(String project) ->
                Event.about(project, 0, time, Event.Type.BOOT_COMPLETE, "boot complete");
            case Notice.BootFailed(String project, String reason) ->
                Event.about(project, 0, time, Event.Type.BOOT_FAILED, "boot failed: " + reason);
        };
    }

    private static Event about(InstanceView view, Instant time, Event.Type type, String headline) {
        InstanceId id = view.id();
        String message = view.reason().isEmpty() ? headline : headline + ": " + view.reason();
        return new Event(
                0,
                time,
                type,
                id.project(),
                id.name(),
                id.replica(),
                view.state(),
                view.health(),
                view.history().exitCode(),
                null,
                message);
    }
}
