package dev.reeve.host.vm;

import dev.reeve.base.archive.Compression;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorInputStream;

/** Extracts the ELF kernel from a bzImage. Firecracker boots nothing else, and the guest need not decompress it. */
final class KernelImage {
    private static final int MAX_BYTES = 256 << 20;
    private static final int SECTOR_BYTES = 512;
    private static final int SETUP_SECTORS_OFFSET = 0x1f1;
    private static final int MAGIC_OFFSET = 0x202;
    private static final int PAYLOAD_OFFSET = 0x248;
    private static final int BZIMAGE_MAGIC = 0x5372_6448; // HdrS
    private static final int ELF_MAGIC = 0x464c_457f;
    private static final int LEGACY_LZ4_MAGIC = 0x184c_2102;

    private KernelImage() {}

    static void extract(Path image, Path target) throws IOException {
        if (Files.size(image) > MAX_BYTES || Files.size(image) < 2 * SECTOR_BYTES) {
            throw new IOException(image + " is too small or too large to be a kernel");
        }
        try (FileChannel file = FileChannel.open(image);
                OutputStream output = Files.newOutputStream(target)) {
            ByteBuffer head = littleEndian(read(file, 0, 2 * SECTOR_BYTES));
            if (head.getInt(0) == ELF_MAGIC) {
                Files.copy(image, output);
            } else if (head.getInt(MAGIC_OFFSET) == BZIMAGE_MAGIC) {
                long start = (Byte.toUnsignedLong(head.get(SETUP_SECTORS_OFFSET)) + 1) * SECTOR_BYTES
                        + head.getInt(PAYLOAD_OFFSET);
                unpack(read(file, start, head.getInt(PAYLOAD_OFFSET + Integer.BYTES)), output);
            } else {
                throw new IOException(image + " is neither a bzImage, a vmlinux nor a Debian package");
            }
        }
    }

    /** The payload ends with the uncompressed size, which is part of the stream only for gzip. */
    private static void unpack(byte[] bytes, OutputStream output) throws IOException {
        ByteBuffer payload = littleEndian(bytes);
        int end = payload.limit() - Integer.BYTES;
        if (payload.getInt(0) != LEGACY_LZ4_MAGIC) {
            try (InputStream input = Compression.decompress(
                    new ByteArrayInputStream(bytes, 0, payload.get(0) == 0x1f ? payload.limit() : end))) {
                byte[] first = input.readNBytes(Integer.BYTES);
                if (first.length < Integer.BYTES || littleEndian(first).getInt() != ELF_MAGIC) {
                    throw new IOException("the kernel is not compressed with gzip, xz, zstd or lz4");
                }
                output.write(first);
                input.transferTo(output);
            }
            return;
        }
        for (int at = Integer.BYTES; at + Integer.BYTES < end; ) {
            int length = Math.clamp(payload.getInt(at), 0, end - at - Integer.BYTES);
            try (InputStream block =
                    new BlockLZ4CompressorInputStream(new ByteArrayInputStream(bytes, at + Integer.BYTES, length))) {
                block.transferTo(output);
            }
            at += Integer.BYTES + length;
        }
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static byte[] read(FileChannel file, long start, int length) throws IOException {
        if (start < 0 || length < 2 * Integer.BYTES || start + length > file.size()) {
            throw new IOException("the kernel is truncated");
        }
        return Channels.newInputStream(file.position(start)).readNBytes(length);
    }
}
