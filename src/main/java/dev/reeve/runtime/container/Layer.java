package dev.reeve.runtime.container;

import dev.reeve.linux.Folders;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.MountPlan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A container's writable layer. {@code isNew} is false where an earlier run has written to it. */
record Layer(Path mountPoint, boolean isNew) {
    MountPlan.Step mount() {
        String options =
                "lowerdir=../lower,upperdir=../upper,workdir=../work" + (Realm.isRootless() ? ",userxattr" : "");
        return new MountPlan.Step(MountPlan.Kind.OVERLAY, options, mountPoint, false);
    }

    static Layer at(Path own, Path imageRoot, Realm realm) throws IOException, InterruptedException {
        boolean isNew = Files.notExists(own.resolve("root"));
        if (isNew) {
            realm.remove(own);
            make(own, imageRoot);
        }
        return new Layer(own.resolve("root"), isNew);
    }

    /** The mount point comes last, and so marks it as whole. */
    static void make(Path layer, Path imageRoot) throws IOException {
        Folders.createPrivate(layer.resolve("work"));
        Files.setAttribute(Files.createDirectory(layer.resolve("upper")), "unix:mode", 0755);
        Files.createSymbolicLink(layer.resolve("lower"), layer.toRealPath().relativize(imageRoot.toRealPath()));
        Files.createDirectory(layer.resolve("root"));
    }
}
