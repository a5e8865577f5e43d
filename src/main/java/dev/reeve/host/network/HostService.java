package dev.reeve.host.network;

import dev.reeve.base.value.Port;
import java.util.List;

/** A service in the host's network. Its project's containers reach it at their gateway address. */
record HostService(String project, String name, List<Port> ports) {}
