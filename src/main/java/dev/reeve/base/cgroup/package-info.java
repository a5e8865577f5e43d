/** Finds, creates, freezes and removes cgroups, in both the v1 and v2 hierarchies. */
@NullMarked
package dev.reeve.base.cgroup;

import org.jspecify.annotations.NullMarked;
