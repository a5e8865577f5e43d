/** Gets files over HTTP, for installs and images alike. */
@NullMarked
package dev.reeve.base.http;

import org.jspecify.annotations.NullMarked;
