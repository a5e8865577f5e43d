package dev.reeve.core.lifecycle;

/**
 * One launch of an instance.
 *
 * @param number rises with every launch on the machine; answers carry it, so those of an earlier run are dropped
 * @param pid 0 until the launch is confirmed
 */
public record Run(long number, long revision, int pid, MonotonicTime began) {}
