/** The container driver: the OCI configuration, mounts, seccomp and AppArmor, and how to run crun and read its errors. */
@NullMarked
package dev.reeve.driver.container;

import org.jspecify.annotations.NullMarked;
