package dev.reeve.api.request;

/** A request that sends items of type {@code T} to its {@link CallContext} before it returns. */
public interface Streaming<T> {}
