package dev.reeve.api;

import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The operations on an agent's membership of a fleet. */
public interface MembershipApi {
    /**
     * A request to join.
     *
     * @param token null to wait for approval, or for a node that only learns of other servers
     * @param authority the fingerprint by which to know the servers, where no token says it
     * @param name null for the one that it has, or else the host's
     */
    record Request(
            List<ServerAddress> servers,
            @Nullable String token,
            @Nullable String authority,
            @Nullable String name) {
        @Override
        public String toString() {
            return servers.toString();
        }
    }

    /** {@code isNew} is false for one that had joined already. */
    record Joined(String node, List<String> servers, boolean isNew) {}

    /** {@code links} says of each peer whether it answers over the overlay. */
    record Contact(boolean connected, List<String> alerts, Map<String, Boolean> links) {}

    /** Returns once it is connected. */
    Joined join(Request request, AgentApi.Progress progress) throws IOException, InterruptedException;

    /** Removes the fleet's services and secrets, and keeps their volumes and logs. Returns its name there, if it had one. */
    Optional<String> leave() throws IOException, InterruptedException;

    /** Empty for an agent that is in no fleet. */
    Optional<Contact> contact();
}
