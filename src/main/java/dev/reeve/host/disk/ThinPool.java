package dev.reeve.host.disk;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * Manages logical volumes in an LVM thin pool. Each is tracked by a symbolic link to its device. The link is created
 * before the volume and removed after it, so a crash never leaves an untracked volume.
 */
public record ThinPool(UserNamespace userNamespace) {
    private static final Pattern DEVICE = Pattern.compile("/dev/([\\w.+-]+)/(reeve-[0-9a-f]{32})");

    public static boolean isThinVolume(Path link) throws IOException {
        return Files.isSymbolicLink(link)
                && DEVICE.matcher(Files.readSymbolicLink(link).toString()).matches();
    }

    /** Creates a volume in {@code pool}, which is {@code GROUP/POOL}, and returns its device. */
    public Path create(String pool, ByteSize size, Path link) throws IOException, InterruptedException {
        Path device = createLink(pool.split("/", 2)[0], link);
        String name = device.getFileName().toString();
        lvm("lvcreate", "--thin", "--virtualsize", rounded(size), "--name", name, pool);
        return device;
    }

    /** Creates a snapshot, which is instant and uses no space until either volume is written to. */
    public void snapshot(Path original, Path link) throws IOException, InterruptedException {
        Path device = createLink(nameOf(original).split("/", 2)[0], link);
        String name = device.getFileName().toString();
        lvm("lvcreate", "--snapshot", "--setactivationskip", "n", "--name", name, nameOf(original));
    }

    /** Activates the volume, extends it to the minimum size if necessary, and returns its device. */
    public Path open(Path link, ByteSize minimum) throws IOException, InterruptedException {
        if (!Files.exists(link)) {
            lvm("lvchange", "--activate", "y", nameOf(link));
        }
        try (FileChannel device = FileChannel.open(link)) {
            if (device.size() < minimum.bytes()) {
                lvm("lvextend", "--size", rounded(minimum), nameOf(link));
            }
        }
        return link.toRealPath();
    }

    /** The volume may never have been created. If its group is unavailable, this fails and keeps the link. */
    public void remove(Path link) throws IOException, InterruptedException {
        String[] name = nameOf(link).split("/", 2);
        if (lvm("lvs", "--noheadings", "--options", "lv_name", name[0]).contains(name[1])) {
            lvm("lvremove", "--yes", nameOf(link));
        }
        Files.delete(link);
    }

    private static Path createLink(String group, Path link) throws IOException {
        Path device = Path.of("/dev", group, "reeve-" + LaunchRecord.newToken());
        Files.createSymbolicLink(link, device);
        Directories.sync(requireNonNull(link.getParent()));
        return device;
    }

    private static String nameOf(Path link) throws IOException {
        return Files.readSymbolicLink(link).toString().substring("/dev/".length());
    }

    private static String rounded(ByteSize size) {
        return Math.ceilDiv(size.bytes(), 1L << 20) + "m";
    }

    private String lvm(String... arguments) throws IOException, InterruptedException {
        return userNamespace.asAgentUser("lvm", arguments).run();
    }
}
