package dev.reeve.driver.container;

import dev.reeve.base.linux.Directories;
import dev.reeve.driver.common.SystemPaths;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;

/** A container's writable layer. {@code isNew} is false where an earlier run has written to it. */
record WritableLayer(Path mountPoint, boolean isNew) {
    MountPlan.Step mount() {
        String options = "lowerdir=../lower,upperdir=../upper,workdir=../work"
                + (UserNamespace.isRootless() ? ",userxattr" : "");
        return new MountPlan.Step(MountPlan.Kind.OVERLAY, options, mountPoint, false);
    }

    static WritableLayer at(Path own, Path imageRoot, UserNamespace userNamespace)
            throws IOException, InterruptedException {
        boolean isNew = Files.notExists(own.resolve("root"));
        if (isNew) {
            userNamespace.remove(own);
            make(own, imageRoot);
        }
        addDockerFiles(own.resolve("upper"), imageRoot);
        return new WritableLayer(own.resolve("root"), isNew);
    }

    /** A container may have shaped {@code upper}, so this follows no link in it and replaces nothing. */
    private static void addDockerFiles(Path upper, Path imageRoot) throws IOException {
        Path etc = imageRoot.resolve("etc");
        try {
            Files.setAttribute(
                    Files.createFile(upper.resolve(SystemPaths.DOCKER_MARKER.substring(1))), "unix:mode", 0755);
            if (isPlainDirectory(etc, upper) && Files.notExists(etc.resolve("mtab"), LinkOption.NOFOLLOW_LINKS)) {
                Files.setAttribute(Files.createDirectory(upper.resolve("etc")), "unix:mode", 0755);
                Files.createSymbolicLink(upper.resolve("etc/mtab"), Path.of("/proc/mounts"));
            }
        } catch (FileAlreadyExistsException | AccessDeniedException ofEarlierRun) {
            // The layer stays as that left it.
        }
    }

    /** A directory of the layer hides the owner and mode of the image's. */
    private static boolean isPlainDirectory(Path directory, Path upper) throws IOException {
        return Files.isDirectory(directory, LinkOption.NOFOLLOW_LINKS)
                && Files.readAttributes(directory, "unix:uid,gid,mode")
                        .equals(Files.readAttributes(upper, "unix:uid,gid,mode"));
    }

    /** The mount point comes last, and so marks it as whole. */
    static void make(Path layer, Path imageRoot) throws IOException {
        Directories.createPrivate(layer.resolve("work"));
        Files.setAttribute(Files.createDirectory(layer.resolve("upper")), "unix:mode", 0755);
        Files.createSymbolicLink(layer.resolve("lower"), layer.toRealPath().relativize(imageRoot.toRealPath()));
        Files.createDirectory(layer.resolve("root"));
    }
}
