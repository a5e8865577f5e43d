/** The types that manifest keys are declared with. {@link KeyBuilder} explains a declaration. */
@NullMarked
package dev.reeve.manifest.schema;

import org.jspecify.annotations.NullMarked;
