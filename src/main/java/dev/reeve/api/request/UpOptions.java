package dev.reeve.api.request;

import dev.reeve.api.ImageOptions;

/**
 * The options of an {@code up}.
 *
 * @param whole whether to remove the services that the manifest no longer defines
 * @param removeOrphans whether to also remove services that came from files that were not read
 * @param takeOver whether to proceed when the project belongs to another manifest
 */
public record UpOptions(boolean whole, boolean removeOrphans, boolean takeOver, ImageOptions images) {}
