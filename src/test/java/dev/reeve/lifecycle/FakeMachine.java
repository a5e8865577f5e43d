package dev.reeve.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.spec.Signal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Stands in for shims and processes. It outlives agents, and remembers what it has told them. */
final class FakeMachine {
    /** An instance's latest run. */
    static final class FakeRun {
        final Effect.Launch launch;
        final Moment began;
        boolean launched;
        boolean stopAsked;
        Ending ending;
        boolean ended;
        boolean probePassed;
        boolean endTold;
        boolean ofThisBoot = true;

        FakeRun(Effect.Launch launch, Moment began) {
            this.launch = launch;
            this.began = began;
        }

        boolean succeeded() {
            return ended && ending instanceof Ending.Exit exit && exit.code() == 0;
        }

        /** All that its record says, as a shim repeats it with every change. */
        List<Report> story() {
            InstanceId id = launch.id();
            List<Report> story = new ArrayList<>();
            if (launched && ofThisBoot) {
                story.add(new Report.Launched(id, launch.run(), 100 + (int) launch.run(), began));
            }
            if (stopAsked && launched && ofThisBoot) {
                story.add(new Report.StopBegan(id, launch.run()));
            }
            if (ending != null) {
                story.add(
                        ended
                                ? new Report.Ended(id, launch.run(), ending)
                                : new Report.Exited(id, launch.run(), ending));
            }
            return story;
        }
    }

    final SortedMap<InstanceId, FakeRun> runs = new TreeMap<>();
    final List<Effect.Check> probes = new ArrayList<>();
    final Deque<Report> outbox = new ArrayDeque<>();

    void carryOut(Effect effect, Moment now) {
        switch (effect) {
            case Effect.Launch launch -> {
                assertThat(isLive(launch.id()))
                        .as("never two live runs of %s", launch.id())
                        .isFalse();
                runs.put(launch.id(), new FakeRun(launch, now));
            }
            case Effect.Stop stop -> {
                FakeRun run = runs.get(stop.id());
                if (run != null && run.launch.run() == stop.run() && run.ending == null) {
                    run.stopAsked = true;
                }
            }
            case Effect.Check check -> probes.add(check);
            case Effect.Destroy destroy -> {
                assertThat(isLive(destroy.id()))
                        .as("%s is destroyed only after its end", destroy.id())
                        .isFalse();
                runs.remove(destroy.id());
                outbox.add(new Report.Destroyed(destroy.id(), destroy.run()));
            }
        }
    }

    boolean isLive(InstanceId id) {
        return runs.containsKey(id) && !runs.get(id).ended;
    }

    List<FakeRun> live() {
        return runs.values().stream().filter(run -> !run.ended).toList();
    }

    /** What a run that works does next, if anything. */
    void advance(FakeRun run, Moment now) {
        if (!run.launched && run.ending == null) {
            run.launched = true;
            outbox.addAll(run.story());
        } else if (run.ending != null) {
            end(run, run.ending, true);
        } else if (run.stopAsked) {
            end(run, new Ending.Exit(143, Signal.TERM, now, Ending.Killer.NONE), true);
        } else if (run.launch.spec().policy().job()) {
            end(run, new Ending.Exit(0, null, now, Ending.Killer.NONE), true);
        }
    }

    /** A stop cancels a launch that is being prepared, or finds a process that SIGKILL does not end at once. */
    void meetStop(FakeRun run) {
        if (!run.launched && run.ending == null) {
            end(run, new Ending.Vanishing(), true);
        } else {
            outbox.add(new Report.StopBlocked(run.launch.id(), run.launch.run(), "cannot be stopped"));
        }
    }

    void end(FakeRun run, Ending ending, boolean allGone) {
        run.ending = ending;
        run.ended = allGone;
        outbox.addAll(run.story());
    }

    void answer(Effect.Check check, boolean passed) {
        answer(check, passed ? Report.Probed.Result.PASSED : Report.Probed.Result.FAILED, passed ? "" : "refused");
    }

    void skip(Effect.Check check) {
        answer(check, Report.Probed.Result.SKIPPED, "no crun");
    }

    void answer(Effect.Check check, Report.Probed.Result result, String detail) {
        probes.remove(check);
        outbox.add(new Report.Probed(check.id(), check.run(), check.probe(), result, detail));
    }

    /** For the next agent: whatever was on its way to the last one is lost. */
    List<Found> recover() {
        outbox.clear();
        probes.clear();
        for (FakeRun run : runs.values()) {
            if (!run.launched && run.ending == null) {
                run.ending = new Ending.Vanishing();
                run.ended = true;
            }
            run.endTold = run.ending != null;
        }
        return runs.values().stream()
                .map(run -> new Found(
                        run.launch.id(),
                        run.launch.run(),
                        run.launch.revision(),
                        SpecFingerprint.of(run.launch.spec()),
                        run.story()))
                .toList();
    }

    void reboot() {
        for (FakeRun run : runs.values()) {
            run.ending =
                    run.ending == null || (run.stopAsked && !run.succeeded()) ? new Ending.Vanishing() : run.ending;
            run.ended = true;
            run.ofThisBoot = false;
        }
    }
}
