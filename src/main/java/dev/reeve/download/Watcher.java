package dev.reeve.download;

/** Hears how a download is going. */
public interface Watcher {
    /** Called several times a second. {@code total} is negative where it is unknown. */
    void received(String file, long bytes, long total);

    void note(String message);
}
