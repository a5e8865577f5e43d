package dev.reeve.host.install;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.manifest.spec.InstallSpec;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;

/**
 * The base directory of installed programs. Each has a directory that never changes once it has its name, with what was
 * unpacked in {@code files}, and a link, {@code program}, to the one to run.
 */
public record InstalledPrograms(Path base) {
    static final String FILES = "files";
    static final String PROGRAM = "program";
    private static final String DRAFT = ".draft-";
    private static final Duration KEPT_UNUSED = Duration.ofDays(7);
    private static final int OPEN = 0755;

    public Path files(InstallSpec install) throws IOException {
        return directory(install).resolve(FILES);
    }

    public Path program(InstallSpec install) throws IOException {
        Path directory = directory(install);
        return directory.resolve(Files.readSymbolicLink(directory.resolve(PROGRAM)));
    }

    /** The service's {@code PATH}. */
    public String searchPath(ServiceSpec spec) throws IOException {
        InstallSpec install = spec.provisions().install();
        return (install == null ? "" : program(install).getParent() + ":")
                + spec.process().searchPath();
    }

    public boolean holds(InstallSpec install) {
        return install.pin() != null && Files.exists(base.resolve(install.pin().folder(), PROGRAM));
    }

    /** What each declaration came to. They lie with the programs, which are of no use offline without them. */
    DownloadCache receipts() {
        return new DownloadCache(base.resolve(".receipts"));
    }

    private Path directory(InstallSpec install) throws IOException {
        return base.toRealPath().resolve(requireNonNull(install.pin()).folder());
    }

    /** Also counts as a use of it. */
    boolean has(InstallSpec.Pin pin) throws IOException {
        Path directory = base.resolve(pin.folder());
        if (!Files.exists(directory.resolve(PROGRAM))) {
            return false;
        }
        Files.setLastModifiedTime(directory, FileTime.from(Instant.now()));
        return true;
    }

    /** An empty directory on the same file system. One installation at a time may have a pin's. */
    Path draft(InstallSpec.Pin pin) throws IOException {
        if (Files.notExists(base)) {
            Directories.assign(Files.createDirectories(base), CurrentProcess.uid(), CurrentProcess.gid(), OPEN);
        }
        Path draft = base.resolve(DRAFT + pin.folder());
        FileTrees.remove(draft);
        Directories.createAnew(draft);
        return draft;
    }

    /** All that is in the draft must be on disk. */
    void place(Path draft, InstallSpec.Pin pin) throws IOException {
        Directories.assign(draft, CurrentProcess.uid(), CurrentProcess.gid(), OPEN);
        FileTrees.remove(base.resolve(pin.folder())); // one that has lost its program
        Directories.rename(draft, base.resolve(pin.folder()));
    }

    /** Removes those that no service has and no {@code up} has asked for in a week, and drafts as old. */
    void prune(Set<String> inUse) throws IOException {
        for (Path directory : Directories.list(base)) {
            String name = directory.getFileName().toString();
            if (name.matches("(\\.draft-)?[0-9a-f]{32}") && !inUse.contains(name) && isStale(directory)) {
                Files.deleteIfExists(directory.resolve(PROGRAM));
                FileTrees.remove(directory);
            }
        }
    }

    static boolean isStale(Path file) throws IOException {
        return Files.getLastModifiedTime(file).toInstant().plus(KEPT_UNUSED).isBefore(Instant.now());
    }
}
