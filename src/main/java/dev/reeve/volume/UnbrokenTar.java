package dev.reeve.volume;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;

/** tar takes an archive that stops between two files for a whole one, which ends in two empty blocks. */
final class UnbrokenTar extends FilterInputStream {
    private static final int END_BYTES = 1024;

    private volatile long zeros;
    private volatile boolean ended;

    UnbrokenTar(InputStream input) {
        super(input);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        int count = super.read(buffer, offset, length);
        int tail = 0;
        while (tail < count && buffer[offset + count - 1 - tail] == 0) {
            tail++;
        }
        ended = count < 0;
        zeros = tail + (tail >= count ? zeros : 0);
        return count;
    }

    void expectWhole() throws IOException {
        if (!ended || zeros < END_BYTES) {
            throw new IOException("the archive is damaged or cut short");
        }
    }
}
