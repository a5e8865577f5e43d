package dev.reeve.manifest.spec;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a container is connected.
 *
 * @param sharedWith the service whose network it is in, for {@link Mode#SERVICE}
 * @param memberships the one with its default route first
 * @param name its {@code container_name}
 * @param extraHosts each as {@code NAME=ADDRESS}
 * @param links maps each alias to a service
 * @param allowed its {@code network_allow}, which only a microVM needs
 */
public record Networking(
        Mode mode,
        @Nullable String sharedWith,
        List<Membership> memberships,
        @Nullable String name,
        @Nullable String hostname,
        @Nullable String domain,
        List<String> extraHosts,
        Map<String, String> links,
        Dns dns,
        List<String> exposed,
        @JsonInclude(JsonInclude.Include.NON_EMPTY) List<AllowedDestination> allowed) {
    /** In {@code extra_hosts}, means the host's address. */
    public static final String HOST_GATEWAY = "host-gateway";

    public Networking {
        allowed = requireNonNullElse(allowed, List.of()); // a stored spec need not have it
    }

    public enum Mode {
        NETWORKS,
        HOST,
        NONE,
        SERVICE
    }

    /** {@code key} is the network's name in the manifest. */
    public record Membership(
            String key,
            NetworkSpec network,
            List<String> aliases,
            @Nullable String address,
            @Nullable String mac) {}

    /** An empty list means the host's setting. */
    public record Dns(List<String> servers, List<String> search, List<String> options) {}
}
