package dev.reeve.host.image.unpack;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.fuzz.Target;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Fuzzes an image layer. It must be unpacked or rejected, and nothing outside its root may change. */
public final class LayerTarget implements Target {
    private static final int BLOCK = 512;
    private static final int CHECKSUM = 148;

    @Override
    public List<byte[]> seeds() {
        return List.of(
                new TarMaker()
                        .directory("a")
                        .file("a/b", "text")
                        .hardLink("c", "a/b")
                        .file("a/.wh.b", "")
                        .file("a/.wh..wh..opq", "")
                        .bytes(),
                new TarMaker()
                        .link("up", "../")
                        .file("up/victim", "x")
                        .link("over", "../victim")
                        .entry("over", '0', 0777, "x", Map.of("uid", "5", "mtime", "1.5", "SCHILY.xattr.user.a", "b"))
                        .hardLink("twin", "../victim")
                        .bytes());
    }

    @Override
    public void check(byte[] input) throws IOException {
        Path directory = Files.createTempDirectory("reeve-fuzz-");
        Path root = Files.createDirectory(directory.resolve("root"));
        Path victim = Files.writeString(directory.resolve("victim"), "untouched");
        Map<String, Object> before = Files.readAttributes(victim, "unix:ctime,nlink,mode");
        try (RootfsBuilder builder = new RootfsBuilder(root, true)) {
            builder.apply(new ByteArrayInputStream(withChecksums(input.clone())));
            builder.finish();
        } catch (IOException refused) {
            assertThat(Errno.explain(refused)).isNotBlank();
        } finally {
            assertThat(Directories.list(directory)).containsExactlyInAnyOrder(root, victim);
            assertThat(Files.readAttributes(victim, "unix:ctime,nlink,mode")).isEqualTo(before);
            FileTrees.remove(directory);
        }
    }

    /** Repairs the checksums. Otherwise almost every mutated header would be rejected before it is parsed. */
    private static byte[] withChecksums(byte[] tar) {
        for (int start = 0; start + BLOCK <= tar.length; start += BLOCK) {
            if (new String(tar, start + 257, 5, ISO_8859_1).equals("ustar")) {
                Arrays.fill(tar, start + CHECKSUM, start + CHECKSUM + 8, (byte) ' ');
                int sum = new String(tar, start, BLOCK, ISO_8859_1).chars().sum();
                System.arraycopy(Target.bytes(String.format("%06o\0", sum)), 0, tar, start + CHECKSUM, 7);
            }
        }
        return tar;
    }
}
