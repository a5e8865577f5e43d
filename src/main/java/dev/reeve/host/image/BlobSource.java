package dev.reeve.host.image;

import java.io.IOException;
import java.nio.file.Path;

/** A registry's repository or an archive. The caller must verify everything that it returns. */
interface BlobSource {
    int MAX_DOCUMENT_BYTES = 16 << 20;

    byte[] manifest(Blob blob) throws IOException, InterruptedException;

    /** Writes a blob to {@code part}, which may already contain the beginning of it. */
    void fetch(Blob blob, Path part) throws IOException, InterruptedException;
}
