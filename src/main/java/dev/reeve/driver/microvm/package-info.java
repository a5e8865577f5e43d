/** The microVM driver: the disks, mounts, network settings and command that make a guest look like a container. */
@NullMarked
package dev.reeve.driver.microvm;

import org.jspecify.annotations.NullMarked;
