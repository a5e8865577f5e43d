package dev.reeve.host.vm;

import java.nio.file.Path;
import java.util.OptionalInt;

/**
 * One start of a machine, as a VMM is told of it.
 *
 * @param directory the run's own, in memory where there is any
 * @param user whom the VMM runs as; empty where there is only root
 */
record VmLaunch(VmDevices hardware, Path kernel, Path initramfs, Path directory, OptionalInt user) {}
