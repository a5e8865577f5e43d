/** Loads a project: parses its files, reads each service's keys, and checks the services against each other. */
@NullMarked
package dev.reeve.manifest.loading;

import org.jspecify.annotations.NullMarked;
