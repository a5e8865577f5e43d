package dev.reeve.fleet.scheduler;

import static java.util.stream.Collectors.toSet;

import dev.reeve.api.Event;
import dev.reeve.api.Notices;
import dev.reeve.fleet.ledger.Allocation;
import dev.reeve.fleet.ledger.Draft;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.fleet.ledger.Scene;
import dev.reeve.lifecycle.Boot;
import dev.reeve.lifecycle.Conductor;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Notice;
import dev.reeve.lifecycle.RefusedException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Settles projects. Every transaction ends with it, so what is stored never waits for a further decision. A project that
 * cannot be settled stays as it is, with the reason, and is tried again.
 */
public final class Scheduler {
    private static final Logger LOG = LoggerFactory.getLogger(Scheduler.class);
    private static final Duration RETRY_PAUSE = Duration.ofSeconds(10);

    /** One that needs more goes on in the next transaction. */
    private static final int MAX_ROUNDS = 20;

    private final Ledger ledger;
    private final String project;
    private final Moment now;

    private Scheduler(Ledger ledger, String project, Moment now) {
        this.ledger = ledger;
        this.project = project;
        this.now = now;
    }

    public static void settle(Ledger ledger, Moment now) {
        ledger.alarms().forEach((project, alarm) -> {
            if (alarm.hasCome(now)) {
                ledger.unsettled().add(project);
            }
        });
        // Undoing one project's attempt marks others as unsettled, so each may fail only once.
        Set<String> failed = new HashSet<>();
        while (!ledger.unsettled().isEmpty()) {
            String project = ledger.unsettled().iterator().next();
            if (!failed.contains(project)) {
                Scheduler scheduler = new Scheduler(ledger, project, now);
                scheduler.attempt().ifPresent(fault -> {
                    failed.add(project);
                    scheduler.record(fault);
                });
            }
            ledger.unsettled().remove(project);
        }
    }

    /**
     * Settles the projects that a command has changed since the mark, and throws if that fails, so that the caller can
     * undo the command. One that failed before does not hold up a change of several.
     */
    public static void admit(Ledger ledger, Draft.Mark mark, Moment now) {
        List<String> projects = ledger.commandedSince(mark);
        for (String project : projects) {
            if (projects.size() == 1 || ledger.faultOf(project).isEmpty()) {
                new Scheduler(ledger, project, now).attempt().ifPresent(fault -> {
                    throw new RefusedException(RefusedException.Kind.UNAVAILABLE, fault + " Nothing was changed.");
                });
                ledger.unsettled().remove(project);
            }
        }
    }

    /** For users. A bug's own message might quote a service's variables, so it is left to the log. */
    public static String explain(String project, Throwable failure) {
        return "Project " + project + " cannot be scheduled. "
                + (failure instanceof RefusedException refused
                        ? refused.getMessage()
                        : "The server has met a bug of its own, "
                                + failure.getClass().getSimpleName() + ". Its log says more.");
    }

    /** Returns why it failed, in which case it has changed nothing. */
    private Optional<String> attempt() {
        Draft.Mark before = ledger.draft().mark();
        try {
            settle();
            return Optional.empty();
        } catch (RuntimeException | StackOverflowError failure) {
            ledger.draft().undo(before);
            String fault = explain(project, failure);
            if (!ledger.faultOf(project).equals(Optional.of(fault))) {
                LOG.error("{}", fault, failure instanceof RefusedException ? null : failure);
            }
            return Optional.of(fault);
        }
    }

    private void record(String fault) {
        if (!ledger.faultOf(project).equals(Optional.of(fault))) {
            ledger.draft()
                    .add(Event.about(project, 0, Instant.ofEpochMilli(now.millis()), Event.Type.NOT_PLACED, fault));
        }
        ledger.timings.put(project, new Records.Timing(storedWatches(), now.plus(RETRY_PAUSE), fault));
    }

    private Map<String, Conductor.Watch> storedWatches() {
        return ledger.timings.find(project).map(Records.Timing::watches).orElse(Map.of());
    }

    private void settle() {
        Map<String, Conductor.Watch> watches = storedWatches();
        Moment alarm = now;
        for (int round = 0; round < MAX_ROUNDS; round++) {
            Draft.Mark before = ledger.draft().mark();
            Scene scene = Scene.of(ledger, project);
            Conductor conductor = scene.conductor();
            List<InstanceView> views = conductor.views();
            new Clearing(ledger, project, now).clear(views);
            if (isAsAt(before)) {
                new Allocator(ledger, scene, now).follow(conductor.wishes());
            }
            if (isAsAt(before)) {
                Conductor.Review review = conductor.review(watches, now);
                review.goals().forEach(goal -> ledger.goals.put(Scene.key(goal.id()), goal));
                review.forgotten().forEach(id -> ledger.goals.remove(Scene.key(id)));
                review.notices().forEach(this::tell);
                watches = review.watches();
                if (isAsAt(before)) {
                    alarm = review.alarm().orEarlier(followBoot(scene, views));
                    break;
                }
            }
        }
        if (watches.isEmpty() && alarm.equals(Moment.NEVER)) {
            ledger.timings.remove(project);
        } else {
            ledger.timings.put(project, new Records.Timing(watches, alarm, null));
        }
        Rosters.update(ledger, project);
        dropUnusedVersions();
    }

    private boolean isAsAt(Draft.Mark mark) {
        return ledger.draft().mark().changes() == mark.changes();
    }

    /** Returns when it is next due. */
    private Moment followBoot(Scene scene, List<InstanceView> views) {
        Records.Booting known = ledger.boots.find(project).orElse(null);
        if (known == null) {
            return Moment.NEVER;
        }
        List<Notice> notices = new ArrayList<>();
        Boot boot = new Boot(project, scene.goals(), views, known.layersComplete(), notices::add, now);
        boolean over = boot.wake(now);
        notices.stream()
                .filter(notice -> !(known.failed() && notice instanceof Notice.BootFailed))
                .forEach(this::tell);
        if (over) {
            ledger.boots.remove(project);
        } else {
            ledger.boots.put(
                    project,
                    new Records.Booting(
                            known.layersComplete()
                                    + (int) notices.stream()
                                            .filter(Notice.LayerComplete.class::isInstance)
                                            .count(),
                            known.failed() || notices.stream().anyMatch(Notice.BootFailed.class::isInstance)));
        }
        return boot.alarm();
    }

    private void dropUnusedVersions() {
        Set<String> used = ledger.allocations.under(project + "/").stream()
                .map(Allocation::version)
                .collect(toSet());
        ledger.versions.keys(project + "/").stream()
                .filter(key -> !used.contains(key))
                .forEach(ledger.versions::remove);
    }

    private void tell(Notice notice) {
        ledger.draft().add(Notices.event(notice, Instant.ofEpochMilli(now.millis())));
    }
}
