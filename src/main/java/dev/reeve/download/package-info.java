/** Gets files over HTTP, for installs and images alike. */
@NullMarked
package dev.reeve.download;

import org.jspecify.annotations.NullMarked;
