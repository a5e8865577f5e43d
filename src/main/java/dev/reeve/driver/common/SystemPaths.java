package dev.reeve.driver.common;

import java.util.List;
import java.util.Map;

/** The files that Docker gives every container in /dev, and those that it restricts in /proc and /sys. */
public final class SystemPaths {
    /** Device names in /dev. */
    public static final List<String> DEVICES = List.of("null", "zero", "full", "random", "urandom", "tty");

    /** Symbolic links in /dev, with their targets. In a container, crun creates them. */
    public static final Map<String, String> LINKS = Map.of(
            "fd", "/proc/self/fd",
            "stdin", "/proc/self/fd/0",
            "stdout", "/proc/self/fd/1",
            "stderr", "/proc/self/fd/2",
            "core", "/proc/kcore");

    public static final List<String> MASKED = List.of(
            "/proc/acpi",
            "/proc/asound",
            "/proc/interrupts",
            "/proc/kcore",
            "/proc/keys",
            "/proc/latency_stats",
            "/proc/sched_debug",
            "/proc/scsi",
            "/proc/timer_list",
            "/proc/timer_stats",
            "/sys/devices/virtual/powercap",
            "/sys/firmware");
    public static final List<String> READ_ONLY =
            List.of("/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger");

    /** Many entrypoints and libraries check for this file to detect a container. */
    public static final String DOCKER_MARKER = "/.dockerenv";

    public static final int TUN_MAJOR = 10;
    public static final int TUN_MINOR = 200;

    private SystemPaths() {}
}
