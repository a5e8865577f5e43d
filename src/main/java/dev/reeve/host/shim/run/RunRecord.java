package dev.reeve.host.shim.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.host.shim.LaunchRecord;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * The file that describes an instance's latest run: the shim's status, followed by a {@link LaunchRecord}. A shim locks
 * it for as long as it may write. Whoever else holds the lock knows that no run is in progress and that none can start.
 */
record RunRecord(FileChannel file) implements Closeable {
    private static final int BLOCK_BYTES = 4096;
    private static final int MAX_BYTES = 1 << 20;

    static Path file(Path instanceDirectory) {
        return instanceDirectory.resolve("record");
    }

    static RunRecord open(Path instanceDirectory) throws IOException {
        return new RunRecord(FileChannel.open(
                file(instanceDirectory), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE));
    }

    /** Returns false while a shim holds the lock. Closing the file releases it. */
    boolean tryLock() throws IOException {
        return file.tryLock() != null;
    }

    ShimStatus status() throws IOException {
        return ShimStatus.parse(read(0, ShimStatus.BYTES));
    }

    LaunchRecord launchRecord() throws IOException {
        ByteBuffer bytes = read(ShimStatus.BYTES, Math.clamp(file.size() - ShimStatus.BYTES, 0, MAX_BYTES));
        return LaunchRecord.parse(UTF_8.decode(bytes.flip()).toString());
    }

    /** Overwrites the file in place, so that a restart needs no free disk space. */
    void announce(LaunchRecord record, long lostBytes) throws IOException {
        byte[] text = record.format().getBytes(UTF_8);
        int size = Math.max(Math.clamp(file.size(), BLOCK_BYTES, MAX_BYTES), ShimStatus.BYTES + text.length);
        byte[] status = ShimStatus.line(record.token(), "announced", lostBytes);
        write(ByteBuffer.allocate(size).put(status).put(text).rewind());
    }

    /** Makes the shim of an announced run exit, in case it is still starting. */
    void withdraw(LaunchRecord record, long lostBytes) throws IOException {
        write(ByteBuffer.wrap(ShimStatus.line(record.token(), "withdrawn", lostBytes)));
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
