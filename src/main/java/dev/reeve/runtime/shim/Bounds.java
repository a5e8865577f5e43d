package dev.reeve.runtime.shim;

import dev.reeve.manifest.spec.Limits;
import dev.reeve.manifest.spec.Signal;
import java.time.Duration;

/** How the host holds a run: its cgroups' limits, and how its processes are asked to end. */
public record Bounds(Limits limits, Signal stopSignal, Duration stopGrace) {}
