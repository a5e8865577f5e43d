package dev.reeve.wire;

import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Sighting;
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
public record Standing(
        InstanceId id,
        long generation,
        Sighting sighting,
        boolean gone,
        String refusal,
        boolean serving,
        Map<String, String> addresses,
        List<String> volumes) {

    public Standing at(Map<String, String> newAddresses) {
        return new Standing(id, generation, sighting, gone, refusal, serving, newAddresses, volumes);
    }
}
