/** The operator, which drives other machines over SSH. */
@NullMarked
package dev.reeve.site;

import org.jspecify.annotations.NullMarked;
