package dev.reeve.api.wire;

import dev.reeve.core.lifecycle.InstanceId;
import dev.reeve.core.lifecycle.InstanceReport;
import java.util.List;
import java.util.Map;

/**
 * What a node has made of an assignment.
 *
 * @param generation of the assignment that it tells of
 * @param gone whether nothing of the instance is on the node
 * @param refusal why the node will not run it; empty if it will
 * @param serving whether some revision of it is ready
 * @param addresses by network
 * @param volumes those that it has there, of which all are attached while it has a run
 */
public record AllocationStatus(
        InstanceId id,
        long generation,
        InstanceReport sighting,
        boolean gone,
        String refusal,
        boolean serving,
        Map<String, String> addresses,
        List<String> volumes) {

    public AllocationStatus at(Map<String, String> newAddresses) {
        return new AllocationStatus(id, generation, sighting, gone, refusal, serving, newAddresses, volumes);
    }
}
