package dev.reeve.host.shim;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * The file that tells of an instance's latest run: the shim's status, then the agent's note. A shim locks it for as long as
 * it may write, so whoever has the lock knows that no run is under way, and that none can begin.
 */
final class RunRecord implements Closeable {
    private static final int BLOCK_BYTES = 4096;
    private static final int MAX_BYTES = 1 << 20;

    private final FileChannel file;

    private RunRecord(FileChannel file) {
        this.file = file;
    }

    static Path file(Path instanceDirectory) {
        return instanceDirectory.resolve("record");
    }

    static RunRecord open(Path instanceDirectory) throws IOException {
        return new RunRecord(FileChannel.open(
                file(instanceDirectory), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE));
    }

    /** False while a shim has it. Closing releases the lock. */
    boolean tryLock() throws IOException {
        return file.tryLock() != null;
    }

    ShimStatus status() throws IOException {
        return ShimStatus.parse(read(0, ShimStatus.BYTES));
    }

    LaunchRecord note() throws IOException {
        ByteBuffer bytes = read(ShimStatus.BYTES, Math.clamp(file.size() - ShimStatus.BYTES, 0, MAX_BYTES));
        return LaunchRecord.parse(UTF_8.decode(bytes.flip()).toString());
    }

    /** Overwrites in place, so that a restart needs no new space on a full disk. */
    void announce(LaunchRecord note, long lostBytes) throws IOException {
        byte[] text = note.format().getBytes(UTF_8);
        int size = Math.max(Math.clamp(file.size(), BLOCK_BYTES, MAX_BYTES), ShimStatus.BYTES + text.length);
        write(ByteBuffer.allocate(size)
                .put(ShimStatus.line(note.token(), "announced", lostBytes))
                .put(text)
                .rewind());
    }

    /** Turns away the shim of an announced run, should it still come. */
    void withdraw(LaunchRecord note, long lostBytes) throws IOException {
        write(ByteBuffer.wrap(ShimStatus.line(note.token(), "withdrawn", lostBytes)));
    }

    private void write(ByteBuffer bytes) throws IOException {
        while (bytes.hasRemaining()) {
            file.write(bytes, bytes.position());
        }
    }

    private ByteBuffer read(int offset, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        int count = 0;
        while (bytes.hasRemaining() && count >= 0) {
            count = file.read(bytes, (long) offset + bytes.position());
        }
        return bytes;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
