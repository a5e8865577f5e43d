package dev.reeve.api.request;

/** What a caller may do. Each right includes those before it. */
public enum Right {
    NONE,
    READ,
    ADMINISTER
}
