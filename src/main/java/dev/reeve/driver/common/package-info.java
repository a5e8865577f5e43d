/** What the container and microVM drivers share: the image, its user, volumes, networks and the state kept between runs. */
@NullMarked
package dev.reeve.driver.common;

import org.jspecify.annotations.NullMarked;
