/** Downloads files for installs and images, with retries, redirects, proxy selection and certificate authorities. */
@NullMarked
package dev.reeve.base.download;

import org.jspecify.annotations.NullMarked;
