/** Declares every manifest key, once, by topic. {@link TopLevelKeys} and {@link ServiceKeys} combine the topics. */
@NullMarked
package dev.reeve.manifest.keys;

import org.jspecify.annotations.NullMarked;
