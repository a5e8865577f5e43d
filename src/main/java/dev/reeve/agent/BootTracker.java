package dev.reeve.agent;

import static java.util.Objects.requireNonNull;

import dev.reeve.agent.store.AgentStore;
import dev.reeve.agent.store.WriteBatch;
import dev.reeve.api.NoticeFormatter;
import dev.reeve.core.lifecycle.BootProgress;
import dev.reeve.core.lifecycle.InstanceView;
import dev.reeve.core.lifecycle.LifecycleEvent;
import dev.reeve.core.lifecycle.MonotonicTime;
import dev.reeve.core.lifecycle.Supervisor;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * Tracks whether services are waiting to be booted, and reports the progress of each project's boot. Only the loop
 * calls it.
 */
final class BootTracker {
    private final Supervisor supervisor;
    private final WriteBatch unsaved;
    private final Map<String, BootProgress> underWay = new HashMap<>();

    /** Null once services have been booted. */
    private @Nullable String awaitedAfter;

    BootTracker(Supervisor supervisor, WriteBatch unsaved, AgentStore.Contents stored, String bootId) {
        this.supervisor = supervisor;
        this.unsaved = unsaved;
        if (!stored.bootId().equals(bootId)) {
            awaitedAfter = stored.bootId().isEmpty() ? "after a halt" : "after a reboot";
        }
    }

    /** Resumes the boots that the last agent left unfinished, unless the machine has stopped since. */
    void resume(Map<String, Integer> layersComplete, MonotonicTime now) {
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
    void beginAwaited(MonotonicTime now) {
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
        tell(new LifecycleEvent.BootStarted(project, cause));
    }

    void follow(String project, int layersComplete, MonotonicTime now) {
        unsaved.boot(project, OptionalInt.of(layersComplete));
        underWay.put(project, new BootProgress(supervisor, project, layersComplete, this::tell, now));
    }

    void see(InstanceView view, MonotonicTime now) {
        Optional.ofNullable(underWay.get(view.id().project())).ifPresent(boot -> boot.see(view, now));
    }

    MonotonicTime nextAlarm() {
        return underWay.values().stream()
                .map(BootProgress::alarm)
                .reduce(MonotonicTime.NEVER, MonotonicTime::orEarlier);
    }

    void wake(MonotonicTime now) {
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

    private void tell(LifecycleEvent notice) {
        unsaved.add(NoticeFormatter.event(notice, Instant.now()));
        if (notice instanceof LifecycleEvent.LayerComplete layer) {
            unsaved.boot(layer.project(), OptionalInt.of(layer.layer()));
        }
    }
}
