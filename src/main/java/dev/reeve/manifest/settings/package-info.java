/** The YAML files that are not manifests: {@code agent.yaml}, {@code server.yaml} and site files. */
@NullMarked
package dev.reeve.manifest.settings;

import org.jspecify.annotations.NullMarked;
