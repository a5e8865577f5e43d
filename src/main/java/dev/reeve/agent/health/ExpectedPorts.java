package dev.reeve.agent.health;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.core.lifecycle.RunEvent.Probed.Result;
import dev.reeve.driver.RunSockets;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The ports that a container or microVM should be listening on before it counts as healthy. Database images first run a
 * temporary server that only their entrypoint script can reach, and their usual health checks pass against it.
 *
 * @param exposed whether the image or the service exposes any port, rather than only publishing ports
 * @param ownNetwork whether the run has its network namespace to itself
 */
record ExpectedPorts(List<Port> ports, boolean exposed, boolean ownNetwork) {
    private static final Set<String> SHELLS = Set.of("sh", "ash", "bash", "dash");

    /** Returns empty if the service has no ports, or no network. */
    static Optional<ExpectedPorts> of(ServiceSpec spec) {
        if (!spec.usesImage() || spec.requireContainer().networking().mode() == Networking.Mode.NONE) {
            return Optional.empty();
        }
        ContainerSpec container = spec.requireContainer();
        List<Port> exposed = Stream.concat(
                        requireNonNull(container.pin()).ports().stream(), container.networking().exposed().stream())
                .map(Port::parse)
                .toList();
        Stream<Port> published =
                spec.ports().stream().map(port -> new Port(null, null, port.target(), port.protocol()));
        List<Port> all = Stream.concat(exposed.stream(), published).distinct().toList();
        return all.isEmpty()
                ? Optional.empty()
                : Optional.of(new ExpectedPorts(all, !exposed.isEmpty(), spec.inNetworks()));
    }

    /**
     * Returns true if the run is listening. In its own namespace any TCP port counts, since it may be configured to use
     * another port than its image's.
     */
    boolean areServed(RunSockets sockets) {
        return sockets.ports().stream()
                .filter(port -> !port.address().isLoopbackAddress())
                .anyMatch(port -> includes(port) || (ownNetwork && port.protocol() == Port.Protocol.TCP));
    }

    /** Classifies a passed probe by the sockets that the run has open. */
    Result passWith(RunSockets sockets) {
        if (areServed(sockets)) {
            return Result.PASSED;
        }
        boolean localServer = sockets.unixListener() || sockets.ports().stream().anyMatch(this::includes);
        boolean script = sockets.programs().stream()
                .anyMatch(program -> SHELLS.contains(program.substring(program.lastIndexOf('/') + 1)));
        if (localServer && script) {
            return Result.PASSED_DURING_SETUP;
        }
        return exposed ? Result.PASSED_BEFORE_LISTENING : Result.PASSED;
    }

    private boolean includes(Port bound) {
        return ports.stream().anyMatch(bound::overlaps);
    }

    String describeWait() {
        return "its health check passes, but it does not listen on "
                + Values.listAbbreviated(ports.stream().map(Port::toString).toList()) + " yet";
    }
}
