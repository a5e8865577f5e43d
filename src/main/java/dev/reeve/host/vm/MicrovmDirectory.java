package dev.reeve.host.vm;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.value.ByteSize;
import dev.reeve.host.disk.Ext4;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** The directory of guest kernels, the trial verdict and the blank scratch disk. Everything in it can be recreated. */
record MicrovmDirectory(Path path, ByteSize scratchSize) {
    private static final String BLANK = "blank-";

    interface Task<T> {
        T run(Path temporary) throws IOException, InterruptedException;
    }

    Path kernels() {
        return path.resolve("kernels");
    }

    Path verdict() {
        return path.resolve("verdict.json");
    }

    /** Removes unfinished work of earlier agents, and blank disks of other sizes. */
    void cleanUp() throws IOException {
        FileTrees.remove(path.resolve("drafts"));
        for (Path file : Directories.list(path)) {
            if (file.getFileName().toString().startsWith(BLANK) && !file.equals(blankDisk())) {
                Files.delete(file);
            }
        }
    }

    /** Copies a blank disk that is formatted only once, which is quicker than formatting each one. */
    void createScratchDisk(UserNamespace userNamespace, Path target) throws IOException, InterruptedException {
        Path blank = blankDisk();
        if (Files.notExists(blank)) {
            withTemporary(temporary -> {
                new Ext4(userNamespace).createEmpty(temporary.resolve("blank"), scratchSize);
                return Files.move(temporary.resolve("blank"), blank, StandardCopyOption.ATOMIC_MOVE);
            });
        }
        Path draft = target.resolveSibling(target.getFileName() + ".new");
        userNamespace
                .asAgentUser("cp", "--preserve=mode", "--reflink=auto", "--", blank.toString(), draft.toString())
                .run();
        Directories.sync(draft);
        Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    }

    <T> T withTemporary(Task<T> task) throws IOException, InterruptedException {
        Path temporary = path.resolve("drafts", LaunchRecord.newToken());
        Directories.createPrivate(temporary);
        try {
            return task.run(temporary.toRealPath());
        } finally {
            FileTrees.remove(temporary);
        }
    }

    private Path blankDisk() {
        return path.resolve(BLANK + scratchSize);
    }
}
