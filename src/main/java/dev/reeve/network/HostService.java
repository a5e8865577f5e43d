package dev.reeve.network;

import dev.reeve.manifest.spec.Port;
import java.util.List;

/** A service in the host's own network, which its project's containers reach through their gateway. */
record HostService(String project, String name, List<Port> ports) {}
