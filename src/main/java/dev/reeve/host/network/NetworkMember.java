package dev.reeve.host.network;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.AllowedDestination;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An instance or a one-off copy, with its places in networks.
 *
 * @param name as its runs' notes have it
 * @param service empty for a one-off copy, which has no names
 * @param run the token of its live run; empty between runs
 * @param resolver the port of its dnsmasq, which asks {@code upstream}; 0 unless an earlier version started its run
 * @param allowed a microVM's exceptions to the {@link MicrovmFilter}; null for a container, and for a run that an
 *     earlier Reeve started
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

    /** {@code link} is its interface's name on the host, which is another for each run. */
    record Lease(String network, String address, boolean fixed, List<String> names, String link) {
        Lease at(String other) {
            return new Lease(network, other, fixed, names, link);
        }
    }

    /** An entry of {@code ports}, and the ports of the host that it came to. */
    record Forward(Port declared, Port.Range published) {
        /** Null for every address. */
        @Nullable
        String address() {
            return declared.address().isAnyLocalAddress() ? null : declared.hostIp();
        }

        Port port() {
            return new Port(address(), published, declared.target(), declared.protocol());
        }

        String protocol() {
            return Values.name(declared.protocol());
        }
    }

    boolean runs() {
        return !run.isEmpty();
    }

    Optional<Lease> leaseIn(String network) {
        return leases.stream().filter(lease -> lease.network().equals(network)).findFirst();
    }

    NetworkMember with(List<Lease> newLeases) {
        return new NetworkMember(name, project, service, newLeases, forwards, upstream, links, run, resolver, allowed);
    }

    NetworkMember running(String token, int port) {
        return new NetworkMember(name, project, service, leases, forwards, upstream, links, token, port, allowed);
    }
}
