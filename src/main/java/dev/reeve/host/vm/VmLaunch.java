package dev.reeve.host.vm;

import java.nio.file.Path;
import java.util.OptionalInt;

/**
 * What a VMM needs to know for one boot.
 *
 * @param directory the run's private directory, which is in memory if the host has a tmpfs
 * @param user the UID that the VMM runs as; empty if root is the only user
 */
record VmLaunch(VmDevices devices, Path kernel, Path initramfs, Path directory, OptionalInt user) {}
