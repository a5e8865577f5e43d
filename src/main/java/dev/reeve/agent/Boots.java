package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.store.Batch;
import dev.reeve.agent.store.Store;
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
import org.jspecify.annotations.Nullable;

/** Whether services still wait for their boot, and how far each project on its way up has been told of. Only the loop calls it. */
final class Boots {
    private final Supervisor supervisor;
    private final Batch unsaved;
    private final Map<String, Boot> underWay = new HashMap<>();

    /** Null once services have been booted. */
    private @Nullable String awaitedAfter;

    Boots(Supervisor supervisor, Batch unsaved, Store.Contents stored, String bootId) {
        this.supervisor = supervisor;
        this.unsaved = unsaved;
        if (!stored.bootId().equals(bootId)) {
            awaitedAfter = stored.bootId().isEmpty() ? "after a halt" : "after a reboot";
        }
    }

    /** Takes up the boots that the last agent left unfinished, unless the machine has stopped since. */
    void resume(Map<String, Integer> layersComplete, Moment now) {
        layersComplete.forEach((project, layers) -> {
            if (isAwaited()) {
                forget(project);
            } else {
                follow(project, layers, now);
            }
        });
    }

    boolean isAwaited() {
        return awaitedAfter != null;
    }

    /** Call before the supervisor boots. */
    void beginAwaited(Moment now) {
        String cause = requireNonNull(awaitedAfter);
        callOff();
        supervisor.projects().stream()
                .filter(project -> isWanted(project) && !underWay.containsKey(project))
                .forEach(project -> {
                    announce(project, cause);
                    follow(project, 0, now);
                });
    }

    void callOff() {
        awaitedAfter = null;
    }

    Optional<String> alert() {
        return Optional.ofNullable(awaitedAfter)
                .filter(_ -> supervisor.projects().stream().anyMatch(this::isWanted))
                .map(cause ->
                        "Services have not been booted " + cause + ". `reeve agent start` or any change boots them.");
    }

    boolean isWanted(String project) {
        return supervisor.views(project).stream().anyMatch(InstanceView::wanted);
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

    private void forget(String project) {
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
