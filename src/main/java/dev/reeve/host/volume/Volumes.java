package dev.reeve.host.volume;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.VolumeInfo;
import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.base.concurrent.KeyedLock;
import dev.reeve.base.concurrent.Threads;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.value.Spelling;
import dev.reeve.base.value.Values;
import dev.reeve.host.shim.LaunchRecord;
import dev.reeve.host.tool.UserNamespace;
import dev.reeve.host.vm.MicrovmHost;
import dev.reeve.manifest.spec.Mount;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;

/** This machine's volumes. Each is a directory of metadata, data and snapshots, created and removed atomically. */
public final class Volumes {
    /** A service that mounts a volume. {@code user} is {@code PROJECT/SERVICE}. */
    public record Use(String user, String volume, boolean microvm, boolean running) {}

    public interface Uses {
        List<Use> now() throws IOException, InterruptedException;
    }

    interface DataWriter {
        void writeTo(Path target) throws IOException, InterruptedException;
    }

    private static final String SWAP_PREFIX = "replaced-";
    private static final DateTimeFormatter TIMESTAMP =
            DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss.SSS", Locale.ROOT).withZone(ZoneOffset.UTC);

    private final VolumeBackend backend;
    private final Path directory;
    private final VolumeUsers running = new VolumeUsers();
    private final KeyedLock locks = new KeyedLock();

    public Volumes(UserNamespace userNamespace, MicrovmHost microvmHost) {
        this.backend = new VolumeBackend(userNamespace, microvmHost);
        this.directory = userNamespace.capabilities().home().state().resolve("volumes");
    }

    Path data(String name) {
        return directory.resolve(Mount.Named.check(name), "data");
    }

    public boolean exists(String name) {
        return Files.exists(data(name), LinkOption.NOFOLLOW_LINKS);
    }

    public static RefusedException inUse(String name, List<String> users) {
        return new RefusedException(
                ErrorCode.CONFLICT,
                "The volume " + name + " is in use by " + Values.listAbbreviated(users) + ". Bring that down first.");
    }

    public static String missingExternalMessage(String name) {
        return "the external volume " + name + " does not exist; create it with `reeve volume create " + name + "`";
    }

    /** Creates a volume. Returns false if it already exists. */
    public boolean create(String name, String project, boolean anonymous) throws IOException, InterruptedException {
        return withLock(name, () -> {
            if (exists(name)) {
                return false;
            }
            Path temporary = createTempDirectory();
            Files.setAttribute(Files.createDirectory(temporary.resolve("data")), "unix:mode", 0755);
            VolumeMetadata.of(project, anonymous, Instant.now()).write(temporary);
            Directories.rename(temporary, directory.resolve(name));
            return true;
        });
    }

    void update(String name, String project, boolean filling) throws IOException {
        VolumeMetadata metadata = metadata(name);
        VolumeMetadata changed = metadata.with(project, filling);
        if (!changed.equals(metadata)) {
            changed.write(directory.resolve(name));
        }
    }

    /** Syncs {@code fresh} and atomically makes it the volume's data. Returns the old data, which is now a snapshot. */
    Path swap(String name, Path fresh, String reason) throws IOException, InterruptedException {
        // Stage it next to the data. Within one parent, directories can be exchanged whoever owns them.
        Path staged = data(name).resolveSibling(SWAP_PREFIX + LaunchRecord.newToken());
        update(name, metadata(name).project(), false);
        move(fresh, staged);
        Directories.syncFileSystem(directory.resolve(name));
        Directories.exchange(staged, data(name));
        return saveSnapshot(name, staged, reason + "-" + timestamp());
    }

    /** Stores a complete copy as a snapshot. */
    Path saveSnapshot(String name, Path copy, String snapshot) throws IOException, InterruptedException {
        Directories.createPrivate(snapshots(name));
        Directories.syncFileSystem(snapshots(name));
        move(copy, snapshots(name).resolve(snapshot));
        return snapshots(name).resolve(snapshot);
    }

    static String timestamp() {
        return TIMESTAMP.format(Instant.now());
    }

    public List<VolumeInfo> list(Uses uses) throws IOException, InterruptedException {
        List<Use> known = uses.now();
        List<VolumeInfo> all = new ArrayList<>();
        for (String name : names()) {
            VolumeMetadata metadata = metadata(name);
            all.add(new VolumeInfo(
                    name,
                    metadata.project().isEmpty() ? null : metadata.project(),
                    metadata.anonymous(),
                    VolumeBackend.nameOf(data(name)),
                    data(name).toString(),
                    metadata.created(),
                    Directories.list(snapshots(name)).stream()
                            .map(snapshot -> snapshot.getFileName().toString())
                            .toList(),
                    usersOf(name, known, false),
                    null));
        }
        return all;
    }

    /** Removes a volume and its snapshots. */
    public void remove(String name, Uses uses) throws IOException, InterruptedException {
        backend.discard(withLock(name, () -> {
            require(name);
            List<String> users = usersOf(name, uses.now(), false);
            if (!users.isEmpty()) {
                throw inUse(name, users);
            }
            return moveAside(directory.resolve(name), "volume");
        }));
    }

    /** Saves data that an earlier agent left half swapped, and deletes its temporary directories in the background. */
    public void recover(Consumer<Exception> onFailure) throws IOException {
        for (String name : names()) {
            for (Path staged : Directories.list(directory.resolve(name))) {
                try {
                    if (staged.getFileName().toString().startsWith(SWAP_PREFIX)) {
                        saveSnapshot(name, staged, "interrupted-" + timestamp());
                    }
                } catch (IOException | InterruptedException failure) {
                    onFailure.accept(failure);
                }
            }
        }
        for (Path temporary : Directories.list(directory.resolve(".drafts"))) {
            Threads.platform("discard").start(() -> {
                try {
                    backend.discard(temporary);
                } catch (IOException | InterruptedException failure) {
                    onFailure.accept(failure);
                }
            });
        }
    }

    static List<String> usersOf(String name, List<Use> uses, boolean onlyRunning) {
        return uses.stream()
                .filter(use -> use.volume().equals(name) && (use.running() || !onlyRunning))
                .map(Use::user)
                .distinct()
                .sorted()
                .toList();
    }

    void require(String name) throws IOException {
        if (!exists(name)) {
            throw unknown(name, names());
        }
    }

    public static RefusedException unknown(String name, List<String> known) {
        String hint = known.stream()
                .filter(other -> other.endsWith("_" + name))
                .findFirst()
                .map(other -> " Did you mean '" + other + "'?")
                .orElse(Spelling.hint(name, known));
        return new RefusedException(ErrorCode.NOT_FOUND, "There is no volume " + Values.quote(name) + "." + hint);
    }

    Path snapshots(String name) {
        return data(name).resolveSibling("snapshots");
    }

    Path holders(String name) {
        return data(name).resolveSibling("holders");
    }

    /** Creates a temporary directory. If it is left behind, the next agent removes it. */
    Path createTempDirectory() throws IOException {
        Path temporary = directory.resolve(".drafts", LaunchRecord.newToken());
        Directories.createPrivate(temporary);
        return temporary;
    }

    /** Moves a tree into a new temporary directory, under the name {@code what}. Returns that directory. */
    Path moveAside(Path tree, String what) throws IOException, InterruptedException {
        FileTrees.refuseMounts(tree);
        Path temporary = createTempDirectory();
        move(tree, temporary.resolve(what));
        return temporary;
    }

    /** Moves as root if necessary. A rootless agent cannot write to a container's directory, which a move needs. */
    void move(Path source, Path target) throws IOException, InterruptedException {
        try {
            Directories.rename(source, target);
        } catch (AccessDeniedException notOwn) {
            backend.userNamespace()
                    .asRoot("mv", "-T", "--", source.toString(), target.toString())
                    .run();
            Directories.sync(requireNonNull(target.getParent()));
        }
    }

    public VolumeUsers users() {
        return running;
    }

    VolumeBackend backend() {
        return backend;
    }

    /** Runs {@code change} under the volume's lock, so that no run can acquire the volume during it. */
    <T> T withLock(String name, BackgroundTasks.Work<T> change) throws IOException, InterruptedException {
        return locks.withLock(name, change);
    }

    private List<String> names() throws IOException {
        return Directories.list(directory).stream()
                .filter(path -> Files.exists(path.resolve(VolumeMetadata.FILE))
                        || Files.exists(path.resolve("data"), LinkOption.NOFOLLOW_LINKS))
                .map(path -> path.getFileName().toString())
                .toList();
    }

    VolumeMetadata metadata(String name) throws IOException {
        return VolumeMetadata.read(directory.resolve(name));
    }
}
