package dev.reeve.fleet;

import dev.reeve.lifecycle.Health;
import dev.reeve.lifecycle.History;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.Order;
import dev.reeve.lifecycle.Run;
import dev.reeve.lifecycle.Sighting;
import dev.reeve.lifecycle.State;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Standing;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What a node that does all at once says of an assignment. A command that has the word {@code fail} never gets ready. */
final class Obedience {
    private static final int PID = 1000;

    private Obedience() {}

    /** {@code before} is what it said last, or null. */
    static Standing answer(Assignment given, Standing before, Subnet subnet, Moment now) {
        Run earlier = before == null ? null : before.sighting().run();
        Run kept = earlier != null && earlier.revision() == given.revision() ? earlier : null;
        boolean fails = given.spec().declared().getOrDefault("command", "").contains("fail");
        State state = switch (given.order()) {
            case RUN -> fails ? State.FAILED : State.RUNNING;
            case HOLD -> kept == null ? State.WAITING : State.RUNNING;
            case STOP, REMOVE -> State.STOPPED;
        };
        Run run = state != State.RUNNING
                ? null
                : kept != null ? kept : new Run(given.generation(), given.revision(), PID, now);
        long setbacks = state == State.FAILED ? given.generation() : 0;
        String reason = state == State.FAILED ? "exited with code 1" : "";
        History history = new History(0, 0, setbacks, run == null ? 0 : run.number(), null, false, setbacks, reason, 0);
        return new Standing(
                given.id(),
                given.generation(),
                new Sighting(
                        given.revision(),
                        given.attempt(),
                        state,
                        Health.NONE,
                        false,
                        reason,
                        run,
                        Moment.NEVER,
                        history),
                given.order() == Order.REMOVE,
                "",
                run != null,
                addresses(given, subnet),
                List.of());
    }

    private static Map<String, String> addresses(Assignment given, Subnet subnet) {
        Map<String, String> addresses = new TreeMap<>();
        if (given.spec().inNetworks()) {
            String address =
                    Subnet.address(subnet.first() + 2 + Math.floorMod(given.id().hashCode(), subnet.size() - 3));
            given.spec()
                    .container()
                    .networking()
                    .memberships()
                    .forEach(one -> addresses.put(one.network().name(), address));
        }
        return addresses;
    }
}
