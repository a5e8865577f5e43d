package dev.reeve.agent;

import dev.reeve.agent.store.Batch;
import dev.reeve.api.Notices;
import dev.reeve.lifecycle.Boot;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Notice;
import dev.reeve.lifecycle.Supervisor;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** The projects that are on their way up, and how far each has been told of. Only the loop calls it. */
final class Boots {
    private final Supervisor supervisor;
    private final Batch unsaved;
    private final Map<String, Boot> underWay = new HashMap<>();

    Boots(Supervisor supervisor, Batch unsaved) {
        this.supervisor = supervisor;
        this.unsaved = unsaved;
    }

    boolean has(String project) {
        return underWay.containsKey(project);
    }

    void announce(String project, String cause) {
        tell(new Notice.BootStarted(project, cause));
    }

    void follow(String project, int layersComplete, Moment now) {
        unsaved.boot(project, OptionalInt.of(layersComplete));
        underWay.put(project, new Boot(supervisor, project, layersComplete, this::tell, now));
    }

    void see(InstanceView view, Moment now) {
        Optional.ofNullable(underWay.get(view.id().project())).ifPresent(boot -> boot.see(view, now));
    }

    Moment nextAlarm() {
        return underWay.values().stream().map(Boot::alarm).reduce(Moment.NEVER, Moment::orEarlier);
    }

    void wake(Moment now) {
        Map.copyOf(underWay).forEach((project, boot) -> {
            if (boot.wake(now)) {
                forget(project);
            }
        });
    }

    void forget(String project) {
        underWay.remove(project);
        unsaved.boot(project, OptionalInt.empty());
    }

    private void tell(Notice notice) {
        unsaved.add(Notices.event(notice, Instant.now()));
        if (notice instanceof Notice.LayerComplete layer) {
            unsaved.boot(layer.project(), OptionalInt.of(layer.layer()));
        }
    }
}
