package dev.reeve.network;

import static java.util.stream.Collectors.toSet;

import dev.reeve.lifecycle.Health;
import dev.reeve.lifecycle.InstanceView;
import dev.reeve.lifecycle.State;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Tracks which members may get traffic, by their names. Nothing of it is stored: a new agent sees every instance. */
final class Readiness {
    /** In place of the number of a run that is stopping, so that a late pass cannot admit it. */
    private static final long NO_RUN = -1;

    private final Set<String> seen = new HashSet<>();
    private final Set<String> passedOver = new HashSet<>();

    /** The runs that have yet to pass their health check. */
    private final Map<String, Long> awaited = new HashMap<>();

    synchronized void begin(String member, long run, boolean hasCheck) {
        seen.add(member);
        if (hasCheck) {
            awaited.put(member, run);
        } else {
            awaited.remove(member);
        }
    }

    /** Returns true if this is the run's first pass. */
    synchronized boolean admit(String member, long run) {
        boolean first = awaited.remove(member, run);
        if (first) {
            passedOver.remove(member);
        }
        return first;
    }

    /** Returns true if the member's readiness changed. */
    synchronized boolean see(String member, InstanceView view) {
        if (view.progress() == InstanceView.Progress.GONE) {
            seen.remove(member);
            awaited.remove(member);
            return passedOver.remove(member);
        }
        boolean adopted = seen.add(member);
        if (view.state() == State.RUNNING) {
            boolean wasAwaited = awaited.remove(member) != null;
            return passedOver.remove(member) || wasAwaited;
        }
        if (view.state() != State.STARTING) {
            awaited.replace(member, NO_RUN);
        } else if (adopted && view.run() != null && view.health() != Health.NONE) {
            awaited.put(member, view.run().number());
        }
        return passedOver.add(member);
    }

    /** A member that is alone under its names is never passed over, so its start and its stop cause no further work. */
    Unready in(Layout layout) {
        Set<String> starting;
        Set<String> resting;
        synchronized (this) {
            starting = Set.copyOf(awaited.keySet());
            resting = Set.copyOf(passedOver);
        }
        List<Member> running = layout.running();
        return new Unready(
                names(running, member -> resting.contains(member.name()) && layout.sharesTraffic(member)),
                names(running, member -> starting.contains(member.name())));
    }

    private static Set<String> names(List<Member> members, Predicate<Member> wanted) {
        return members.stream().filter(wanted).map(Member::name).collect(toSet());
    }
}
