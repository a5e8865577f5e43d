/** Pulls, loads and builds OCI images, and keeps them unpacked in a content-addressed store. */
@NullMarked
package dev.reeve.host.image;

import org.jspecify.annotations.NullMarked;
