package dev.reeve.host.network;

import dev.reeve.base.value.Port;
import dev.reeve.manifest.spec.Subnet;
import java.io.IOException;
import java.util.Map;

/** The facts about the host that allocation depends on. */
interface HostResources {
    /** Returns the subnets that a network must not overlap, each with a description for messages. */
    Map<Subnet, String> takenSubnets() throws IOException, InterruptedException;

    /** Returns the smallest MTU among the interfaces that have a default route, and at most 1500. */
    int mtu() throws IOException, InterruptedException;

    /** Returns true if nothing on the host listens on the port. */
    boolean isFree(Port port) throws IOException;
}
