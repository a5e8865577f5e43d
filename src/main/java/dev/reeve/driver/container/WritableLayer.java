package dev.reeve.driver.container;

import dev.reeve.base.linux.Directories;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountStep;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;

/** The overlay that holds a container's changes to its image. {@code isNew} is false if an earlier run has used it. */
record WritableLayer(Path mountPoint, boolean isNew) {
    MountStep mount() {
        String options = "lowerdir=../lower,upperdir=../upper,workdir=../work"
                + (UserNamespace.isRootless() ? ",userxattr" : "");
        return new MountStep(MountStep.Kind.OVERLAY, options, mountPoint);
    }

    static WritableLayer at(Path directory, Path imageRoot, UserNamespace userNamespace)
            throws IOException, InterruptedException {
        boolean isNew = Files.notExists(directory.resolve("root"));
        if (isNew) {
            userNamespace.remove(directory);
            create(directory, imageRoot);
        }
        addDockerFiles(directory.resolve("upper"), imageRoot);
        return new WritableLayer(directory.resolve("root"), isNew);
    }

    /** A container may have modified {@code upper}, so this follows no links in it and replaces nothing. */
    private static void addDockerFiles(Path upper, Path imageRoot) throws IOException {
        Path etc = imageRoot.resolve("etc");
        try {
            Files.setAttribute(
                    Files.createFile(upper.resolve(SystemPaths.DOCKER_MARKER.substring(1))), "unix:mode", 0755);
            if (isPlainDirectory(etc, upper) && Files.notExists(etc.resolve("mtab"), LinkOption.NOFOLLOW_LINKS)) {
                Files.setAttribute(Files.createDirectory(upper.resolve("etc")), "unix:mode", 0755);
                Files.createSymbolicLink(upper.resolve("etc/mtab"), Path.of("/proc/mounts"));
            }
        } catch (FileAlreadyExistsException | AccessDeniedException fromEarlierRun) {
            // Keep whatever the earlier run left.
        }
    }

    /** A directory in the layer hides the owner and mode of the image's directory, so the two must match. */
    private static boolean isPlainDirectory(Path directory, Path upper) throws IOException {
        return Files.isDirectory(directory, LinkOption.NOFOLLOW_LINKS)
                && Files.readAttributes(directory, "unix:uid,gid,mode")
                        .equals(Files.readAttributes(upper, "unix:uid,gid,mode"));
    }

    /** Creates the mount point last, so that its presence marks the layer as complete. */
    static WritableLayer create(Path layer, Path imageRoot) throws IOException {
        Directories.createPrivate(layer.resolve("work"));
        Files.setAttribute(Files.createDirectory(layer.resolve("upper")), "unix:mode", 0755);
        Files.createSymbolicLink(layer.resolve("lower"), layer.toRealPath().relativize(imageRoot.toRealPath()));
        return new WritableLayer(Files.createDirectory(layer.resolve("root")), true);
    }
}
