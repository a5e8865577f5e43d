package dev.reeve.host.image;

import java.io.IOException;
import java.nio.file.Path;

/** A registry's repository, or an archive. Nothing that it gives has been verified yet. */
interface BlobSource {
    int MAX_DOCUMENT_BYTES = 16 << 20;

    byte[] manifest(Blob blob) throws IOException, InterruptedException;

    /** Completes {@code part}, which may hold the beginning already. */
    void fetch(Blob blob, Path part) throws IOException, InterruptedException;
}
