/**
 * Declares every manifest key, once. Each class declares the keys of one topic, and builds that topic's spec record from
 * them. {@link TopLevelKeys} and {@link ServiceKeys} combine the topics.
 */
@NullMarked
package dev.reeve.manifest.keys;

import org.jspecify.annotations.NullMarked;
