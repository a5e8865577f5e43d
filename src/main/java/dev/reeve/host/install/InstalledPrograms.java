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
 * The directory of installed programs. Each program has an immutable subdirectory. That contains the unpacked archive
 * in {@code files}, and a link to the executable named {@code program}.
 */
public record InstalledPrograms(Path base) {
    static final String FILES = "files";
    static final String PROGRAM = "program";
    private static final String DRAFT = ".draft-";
    private static final Duration RETENTION = Duration.ofDays(7);
    private static final int DIRECTORY_MODE = 0755;

    public Path files(InstallSpec install) throws IOException {
        return directory(install).resolve(FILES);
    }

    public Path program(InstallSpec install) throws IOException {
        Path directory = directory(install);
        return directory.resolve(Files.readSymbolicLink(directory.resolve(PROGRAM)));
    }

    /** Returns the service's {@code PATH}. */
    public String searchPath(ServiceSpec spec) throws IOException {
        InstallSpec install = spec.provisions().install();
        return (install == null ? "" : program(install).getParent() + ":")
                + spec.process().searchPath();
    }

    public boolean isInstalled(InstallSpec install) {
        return install.pin() != null && Files.exists(base.resolve(install.pin().folder(), PROGRAM));
    }

    /** Records what each install spec resolved to, so that its program can be found offline. */
    DownloadCache receipts() {
        return new DownloadCache(base.resolve(".receipts"));
    }

    private Path directory(InstallSpec install) throws IOException {
        return base.toRealPath().resolve(requireNonNull(install.pin()).folder());
    }

    /** Returns true if the program is installed, and marks it as recently used. */
    boolean touchIfInstalled(InstallSpec.Pin pin) throws IOException {
        Path directory = base.resolve(pin.folder());
        if (!Files.exists(directory.resolve(PROGRAM))) {
            return false;
        }
        Files.setLastModifiedTime(directory, FileTime.from(Instant.now()));
        return true;
    }

    /** Creates an empty staging directory on the same file system. Only one installation of a pin may run at a time. */
    Path createStagingDirectory(InstallSpec.Pin pin) throws IOException {
        if (Files.notExists(base)) {
            Directories.setOwnerAndMode(
                    Files.createDirectories(base), CurrentProcess.uid(), CurrentProcess.gid(), DIRECTORY_MODE);
        }
        Path draft = base.resolve(DRAFT + pin.folder());
        FileTrees.remove(draft);
        Directories.createExclusive(draft);
        return draft;
    }

    /** Moves a staging directory into place. Its contents must already be synced to disk. */
    void place(Path draft, InstallSpec.Pin pin) throws IOException {
        Directories.setOwnerAndMode(draft, CurrentProcess.uid(), CurrentProcess.gid(), DIRECTORY_MODE);
        FileTrees.remove(base.resolve(pin.folder())); // left over if its program link was deleted
        Directories.rename(draft, base.resolve(pin.folder()));
    }

    /** Removes old staging directories, and unused programs that no {@code up} has requested for a week. */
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
        return Files.getLastModifiedTime(file).toInstant().plus(RETENTION).isBefore(Instant.now());
    }
}
