package dev.reeve.base.download;

/** Receives a download's progress. */
public interface DownloadListener {
    DownloadListener NONE = new DownloadListener() {
        @Override
        public void received(String file, long bytes, long total) {}

        @Override
        public void note(String message) {}
    };

    /** Called several times a second. {@code total} is negative where it is unknown. */
    void received(String file, long bytes, long total);

    void note(String message);
}
