package dev.reeve.host.shim;

import dev.reeve.base.linux.ProcessId;

/** A run that has been launched. */
public record LiveRun(LaunchRecord note, int shim, ProcessId main) {}
