package dev.reeve.agent.loop;

import dev.reeve.api.Finding;
import dev.reeve.base.value.Port;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One check of whether some ports are free. The first launch that needs the result runs it, off the loop. */
final class PortCheck {
    private final List<Port> ports;
    private final Supplier<List<Finding>> check;
    private volatile @Nullable List<Finding> findings;

    PortCheck(List<Port> ports, Supplier<List<Finding>> check) {
        this.ports = ports;
        this.check = check;
    }

    static PortCheck passed(List<Port> ports) {
        return new PortCheck(ports, List::of);
    }

    List<Port> ports() {
        return ports;
    }

    synchronized List<Finding> findings() {
        List<Finding> found = findings;
        if (found == null) {
            found = check.get();
            findings = found;
        }
        return found;
    }

    boolean hasFailed() {
        List<Finding> found = findings;
        return found != null && !found.isEmpty();
    }
}
