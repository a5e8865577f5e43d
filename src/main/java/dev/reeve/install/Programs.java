package dev.reeve.install;

import static java.util.Objects.requireNonNull;

import dev.reeve.linux.Folders;
import dev.reeve.linux.Self;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.Install;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;

/**
 * The base folder of installed programs. Each has a folder that never changes once it has its name, with what was
 * unpacked in {@code files}, and a link, {@code program}, to the one to run.
 */
public record Programs(Path base) {
    static final String FILES = "files";
    static final String PROGRAM = "program";
    private static final String DRAFT = ".draft-";
    private static final Duration KEPT_UNUSED = Duration.ofDays(7);
    private static final int OPEN = 0755;

    public Path files(Install install) throws IOException {
        return folder(install).resolve(FILES);
    }

    public Path program(Install install) throws IOException {
        Path folder = folder(install);
        return folder.resolve(Files.readSymbolicLink(folder.resolve(PROGRAM)));
    }

    /** The service's {@code PATH}. */
    public String searchPath(ServiceSpec spec) throws IOException {
        Install install = spec.provisions().install();
        return (install == null ? "" : program(install).getParent() + ":")
                + spec.process().searchPath();
    }

    public boolean holds(Install install) {
        return install.pin() != null && Files.exists(base.resolve(install.pin().folder(), PROGRAM));
    }

    /** What each declaration came to. They lie with the programs, which are of no use offline without them. */
    Cache receipts() {
        return new Cache(base.resolve(".receipts"));
    }

    private Path folder(Install install) throws IOException {
        return base.toRealPath().resolve(requireNonNull(install.pin()).folder());
    }

    /** Also counts as a use of it. */
    boolean has(Install.Pin pin) throws IOException {
        Path folder = base.resolve(pin.folder());
        if (!Files.exists(folder.resolve(PROGRAM))) {
            return false;
        }
        Files.setLastModifiedTime(folder, FileTime.from(Instant.now()));
        return true;
    }

    /** An empty folder on the same file system. One installation at a time may have a pin's. */
    Path draft(Install.Pin pin) throws IOException {
        if (Files.notExists(base)) {
            Folders.assign(Files.createDirectories(base), Self.uid(), Self.gid(), OPEN);
        }
        Path draft = base.resolve(DRAFT + pin.folder());
        Trees.remove(draft);
        Folders.createAnew(draft);
        return draft;
    }

    /** All that is in the draft must be on disk. */
    void place(Path draft, Install.Pin pin) throws IOException {
        Folders.assign(draft, Self.uid(), Self.gid(), OPEN);
        Trees.remove(base.resolve(pin.folder())); // one that has lost its program
        Folders.rename(draft, base.resolve(pin.folder()));
    }

    /** Removes those that no service has and no {@code up} has asked for in a week, and drafts as old. */
    void prune(Set<String> inUse) throws IOException {
        for (Path folder : Folders.list(base)) {
            String name = folder.getFileName().toString();
            if (name.matches("(\\.draft-)?[0-9a-f]{32}") && !inUse.contains(name) && isStale(folder)) {
                Files.deleteIfExists(folder.resolve(PROGRAM));
                Trees.remove(folder);
            }
        }
    }

    static boolean isStale(Path file) throws IOException {
        return Files.getLastModifiedTime(file).toInstant().plus(KEPT_UNUSED).isBefore(Instant.now());
    }
}
