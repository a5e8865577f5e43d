package dev.reeve.runtime.shim;

import dev.reeve.linux.ProcessId;

/** A run that has been launched. */
public record Live(RunNote note, int shim, ProcessId main) {}
