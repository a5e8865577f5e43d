package dev.reeve.host.network;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Port;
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
    List<NetworkMember.Forward> forward(
            List<Port> ports, List<NetworkMember.Forward> former, Collection<NetworkMember> others) throws IOException {
        List<NetworkMember.Forward> own = new ArrayList<>();
        for (Port port : ports) {
            Stream<NetworkMember.Forward> given =
                    Stream.concat(own.stream(), others.stream().flatMap(member -> member.forwards().stream()));
            own.add(
                    port.namesHostPort()
                            ? new NetworkMember.Forward(port, port.onHost())
                            : choose(
                                    port,
                                    former,
                                    given.map(NetworkMember.Forward::port).toList()));
        }
        return own;
    }

    private NetworkMember.Forward choose(Port port, List<NetworkMember.Forward> former, List<Port> given)
            throws IOException {
        Port.Range among = requireNonNullElse(port.published(), CHOSEN_PORTS);
        int more = port.target().last() - port.target().first();
        Iterator<NetworkMember.Forward> candidates = Stream.concat(
                        former.stream().filter(forward -> forward.declared().equals(port)),
                        IntStream.rangeClosed(among.first(), among.last() - more)
                                .mapToObj(
                                        first -> new NetworkMember.Forward(port, new Port.Range(first, first + more))))
                .iterator();
        while (candidates.hasNext()) {
            NetworkMember.Forward candidate = candidates.next();
            if (given.stream().noneMatch(candidate.port()::overlaps) && host.isFree(candidate.port())) {
                return candidate;
            }
        }
        throw new IOException("no host port is free in " + among);
    }
}
