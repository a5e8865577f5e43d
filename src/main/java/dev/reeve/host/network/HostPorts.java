package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Port;
import dev.reeve.host.network.NetworkMember.Forward;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Resolves a member's {@code ports} to host ports, and chooses a free one where the spec leaves that open. */
record HostPorts(HostResources host) {
    private static final Port.Range CHOSEN_PORTS = new Port.Range(49_153, 60_999);

    /** A member keeps a port that was chosen earlier, unless something else has taken it. */
    List<Forward> forward(List<Port> ports, List<Forward> former, Collection<NetworkMember> others) throws IOException {
        List<Port> taken = new ArrayList<>();
        others.forEach(member -> member.forwards().forEach(forward -> taken.add(forward.port())));
        List<Forward> own = new ArrayList<>();
        for (Port port : ports) {
            own.add(port.namesHostPort() ? new Forward(port, port.onHost()) : choose(port, former, taken));
            taken.add(own.getLast().port());
        }
        return own;
    }

    private Forward choose(Port port, List<Forward> former, List<Port> taken) throws IOException {
        Port.Range range = requireNonNullElse(port.published(), CHOSEN_PORTS);
        int extraPorts = port.target().last() - port.target().first();
        Stream<Forward> kept =
                former.stream().filter(forward -> forward.declared().equals(port));
        Stream<Forward> fresh = IntStream.rangeClosed(range.first(), range.last() - extraPorts)
                .mapToObj(first -> new Forward(port, new Port.Range(first, first + extraPorts)));
        for (Iterator<Forward> candidates = Stream.concat(kept, fresh).iterator(); candidates.hasNext(); ) {
            Forward candidate = candidates.next();
            if (taken.stream().noneMatch(candidate.port()::overlaps) && host.isFree(candidate.port())) {
                return candidate;
            }
        }
        throw new IOException("no host port is free in " + range);
    }
}
