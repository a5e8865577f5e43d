package dev.reeve.api.request;

import dev.reeve.api.AgentInfo;
import dev.reeve.api.Diagnosis;
import dev.reeve.api.Finding;
import dev.reeve.api.FleetRecords;
import dev.reeve.api.StatusReport;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ServerAddress;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Requests about an agent itself and its machine. */
public sealed interface AgentRequest<R> extends Request<R> {
    /** Returns only if the agent's loop responds. */
    @Operation(right = Right.READ)
    record CheckHealth() implements AgentRequest<AgentInfo> {}

    /** With {@code quick}, no microVM is booted. */
    @Operation(right = Right.ADMINISTER)
    record Diagnose(boolean quick) implements AgentRequest<List<Diagnosis>> {}

    /** Returns what the pre-flight checks would find now, and changes nothing. */
    @Operation(right = Right.ADMINISTER)
    record Preflight(Project manifest) implements AgentRequest<List<Finding>> {}

    /** Boots services, if the agent has postponed that since a reboot or a halt. */
    @Operation(right = Right.ADMINISTER)
    record Boot() implements AgentRequest<StatusReport> {}

    /** Stops all services and refuses further changes. The next agent boots them, as after a reboot. */
    @Operation(right = Right.ADMINISTER)
    record Halt() implements AgentRequest<Boolean> {}

    /**
     * Joins a fleet, and returns once the node is connected.
     *
     * @param token null to wait for approval, or to change only the servers of a node
     * @param authority the fingerprint that identifies the servers when there is no token
     * @param name null for the node's current name, or else the host name
     */
    @Operation(right = Right.ADMINISTER)
    record Join(
            List<ServerAddress> servers,
            @Nullable String token,
            @Nullable String authority,
            @Nullable String name) implements AgentRequest<FleetRecords.JoinResult> {
        @Override
        public String toString() {
            return "join " + servers;
        }
    }

    /** Removes the fleet's services and secrets, and keeps their volumes and logs. Returns the node's name, if it was one. */
    @Operation(right = Right.ADMINISTER)
    record Leave() implements AgentRequest<Optional<String>> {}
}
