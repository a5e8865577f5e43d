/** Creates, verifies and destroys a site's machines over SSH, and copies projects for {@code -H}. */
@NullMarked
package dev.reeve.server.site;

import org.jspecify.annotations.NullMarked;
