package dev.reeve.host.network;

import dev.reeve.base.value.Port;
import java.util.List;

/** A service in the host's own network, which its project's containers reach through their gateway. */
record HostService(String project, String name, List<Port> ports) {}
