package dev.reeve.host.shim.run;

import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.shim.LaunchRecord;

/** A run whose main process has started. {@code shim} is the shim's PID. */
public record LiveRun(LaunchRecord record, int shim, ProcessId main) {}
