/** Programs that the build and packaging scripts run. They are not part of the product. */
@NullMarked
package dev.reeve.tools;

import org.jspecify.annotations.NullMarked;
