package dev.reeve.base.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;

/** Keeps the end of a program's stderr output. */
public final class StderrTail extends ByteArrayOutputStream {
    private static final int MAX_BYTES = 2000;

    /** Many programs begin with this label. The caller that prints the exception adds its own. */
    private static final String ERROR_LABEL = "error: ";

    @Override
    public synchronized void write(byte[] bytes, int offset, int length) {
        super.write(bytes, offset, length);
        if (count > MAX_BYTES) {
            System.arraycopy(buf, count - MAX_BYTES, buf, 0, MAX_BYTES);
            count = MAX_BYTES;
        }
    }

    /** Throws an exception with the output on one line as its message, unless {@code code} is 0. */
    public void throwIfFailed(String program, int code) throws IOException {
        if (code != 0) {
            String message = toString(UTF_8)
                    .strip()
                    .replaceFirst("^" + ERROR_LABEL, "")
                    .replaceAll("\\s*\\n\\s*", "; ")
                    .replaceAll("\\p{Cc}", " ");
            throw new IOException(
                    message.isEmpty() ? Path.of(program).getFileName() + " exited with code " + code : message);
        }
    }
}
