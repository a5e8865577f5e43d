/** What containers and microVMs share, since both run from an image. */
@NullMarked
package dev.reeve.driver.common;

import org.jspecify.annotations.NullMarked;
