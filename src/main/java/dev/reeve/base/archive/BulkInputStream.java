package dev.reeve.base.archive;

import java.io.IOException;
import java.io.InputStream;

/** An input stream whose subclasses implement only the bulk read. */
public abstract class BulkInputStream extends InputStream {
    @Override
    public abstract int read(byte[] bytes, int offset, int length) throws IOException;

    @Override
    public final int read() throws IOException {
        byte[] one = new byte[1];
        return readNBytes(one, 0, 1) == 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }
}
