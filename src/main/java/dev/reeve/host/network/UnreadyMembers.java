package dev.reeve.host.network;

import java.util.Set;

/**
 * The names of the running members that are not ready.
 *
 * @param skipped those that get no traffic that a ready replica could take
 * @param neverHealthy those that have not passed a health check in this run, so their published ports are closed
 */
record UnreadyMembers(Set<String> skipped, Set<String> neverHealthy) {
    static final UnreadyMembers NONE = new UnreadyMembers(Set.of(), Set.of());

    boolean contains(NetworkMember member) {
        return skipped.contains(member.name()) || neverHealthy.contains(member.name());
    }
}
