package dev.reeve.vm;

import java.nio.file.Path;
import java.util.OptionalInt;

/**
 * One start of a machine, as a VMM is told of it.
 *
 * @param folder the run's own, in memory where there is any
 * @param user whom the VMM runs as; empty where there is only root
 */
record Boot(Hardware hardware, Path kernel, Path initramfs, Path folder, OptionalInt user) {}
