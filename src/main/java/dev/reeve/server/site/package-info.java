/** The operator, which drives other machines over SSH. */
@NullMarked
package dev.reeve.server.site;

import org.jspecify.annotations.NullMarked;
