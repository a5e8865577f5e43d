package dev.reeve.host.network;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.Port;
import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.manifest.spec.AllowedDestination;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An instance or a one-off run, with its addresses and published ports.
 *
 * @param name the name in the launch records of its runs
 * @param service empty for a one-off run, which has no DNS names
 * @param run the token of its current run; empty between runs
 * @param resolver the port of its dnsmasq, which forwards to {@code upstream}; 0 unless an earlier release started it
 * @param allowed a microVM's {@code network_allow}; null for a container, or if an earlier release started the run
 */
record NetworkMember(
        String name,
        String project,
        String service,
        List<Lease> leases,
        List<Forward> forwards,
        List<String> upstream,
        Map<String, String> links,
        String run,
        int resolver,
        @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable List<AllowedDestination> allowed) {
    /** An address in one network. {@code link} is the interface's name on the host, which changes with each run. */
    record Lease(String network, String address, boolean fixed, List<String> names, String link) {
        Lease withAddress(String other) {
            return new Lease(network, other, fixed, names, link);
        }

        Lease withLink(String other) {
            return new Lease(network, address, fixed, names, other);
        }
    }

    /** An entry of {@code ports}, and the host ports that it resolved to. */
    record Forward(Port declared, Port.Range published) {
        /** Returns the host address, or null for all addresses. */
        @Nullable
        String address() {
            return declared.address().isAnyLocalAddress() ? null : declared.hostIp();
        }

        Port port() {
            return new Port(address(), published, declared.target(), declared.protocol());
        }
    }

    boolean isRunning() {
        return !run.isEmpty();
    }

    Optional<Lease> leaseIn(String network) {
        return leases.stream().filter(lease -> lease.network().equals(network)).findFirst();
    }

    NetworkMember withLeases(List<Lease> newLeases) {
        return new NetworkMember(name, project, service, newLeases, forwards, upstream, links, run, resolver, allowed);
    }

    NetworkMember withRun(String token) {
        return new NetworkMember(name, project, service, leases, forwards, upstream, links, token, 0, allowed);
    }

    /** Returns true if it has the networks, names, fixed addresses and ports that the spec asks for. */
    boolean matches(InstanceId id, ServiceSpec spec) {
        Networking networking = spec.requireContainer().networking();
        return leases.size() == networking.memberships().size()
                && forwards.stream().map(Forward::declared).toList().equals(spec.ports())
                && networking.memberships().stream()
                        .allMatch(membership -> leaseIn(membership.network().name())
                                .filter(lease ->
                                        Objects.equals(lease.fixed() ? lease.address() : null, membership.address()))
                                .filter(lease -> lease.names().equals(InstanceNames.of(id, networking, membership)))
                                .isPresent());
    }
}
