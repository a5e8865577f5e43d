package dev.reeve.base.download;

/** Receives a download's progress. */
public interface DownloadListener {
    DownloadListener NONE = _ -> {};

    /** Called several times a second. {@code total} is negative where it is unknown. */
    default void received(String file, long bytes, long total) {}

    void note(String message);
}
