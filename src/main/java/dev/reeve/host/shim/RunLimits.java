package dev.reeve.host.shim;

import dev.reeve.base.value.Signal;
import dev.reeve.manifest.spec.ResourceLimits;
import java.time.Duration;

/** How the host holds a run: its cgroups' limits, and how its processes are asked to end. */
public record RunLimits(ResourceLimits limits, Signal stopSignal, Duration stopGrace) {}
