package dev.reeve.api;

/** A volume that is attached to a microVM. {@code device} is its name in the guest. */
public record VolumeAttachment(String volume, String target, String device, boolean readOnly) {}
