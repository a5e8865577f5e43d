/** What containers and microVMs share, since both run from an image. */
@NullMarked
package dev.reeve.runtime.tenant;

import org.jspecify.annotations.NullMarked;
