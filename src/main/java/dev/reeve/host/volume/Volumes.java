package dev.reeve.host.volume;

import static java.util.Objects.requireNonNull;

import dev.reeve.api.VolumeInfo;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.DamagedFileException;
import dev.reeve.base.json.Json;
import dev.reeve.base.json.StoredJson;
import dev.reeve.base.linux.BackgroundTasks;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.FileTrees;
import dev.reeve.base.linux.Threads;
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
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/** The machine's volumes. Each is a directory with a note, its data and its snapshots, and appears and goes as a whole. */
public final class Volumes {
    private static final int VERSION = 1;

    /** {@code project} is empty for one that was made by hand. {@code filling} is set while an image's files are copied in. */
    record Note(int version, String project, boolean anonymous, Instant created, boolean filling) {}

    /** Who has a volume, as {@code PROJECT/SERVICE}. */
    public record Use(String user, String volume, boolean microvm, boolean running) {}

    public interface Uses {
        List<Use> now() throws IOException, InterruptedException;
    }

    interface Filling {
        void into(Path target) throws IOException, InterruptedException;
    }

    private static final String SPARE = "replaced-";
    private static final DateTimeFormatter STAMP =
            DateTimeFormatter.ofPattern("uuuuMMdd-HHmmss.SSS", Locale.ROOT).withZone(ZoneOffset.UTC);

    private final UserNamespace userNamespace;
    private final VolumeBackend backend;
    private final Path directory;
    private final VolumeUsers running = new VolumeUsers();
    private final Map<String, ReentrantLock> turns = new ConcurrentHashMap<>();

    public Volumes(UserNamespace userNamespace, MicrovmHost microvmHost) {
        this.userNamespace = userNamespace;
        this.backend = new VolumeBackend(userNamespace, microvmHost);
        this.directory = userNamespace.facilities().home().state().resolve("volumes");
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
                "The volume " + name + " is in use by " + Values.some(users) + ". Bring that down first.");
    }

    public static String absence(String name) {
        return "the external volume " + name + " does not exist; make it with `reeve volume create " + name + "`";
    }

    /** Returns whether it is new. */
    public boolean create(String name, String project, boolean anonymous) throws IOException, InterruptedException {
        return inTurn(name, () -> {
            if (exists(name)) {
                return false;
            }
            Path draft = draft();
            Files.setAttribute(Files.createDirectory(draft.resolve("data")), "unix:mode", 0755);
            write(draft, new Note(VERSION, project, anonymous, Instant.now().truncatedTo(ChronoUnit.MILLIS), false));
            Directories.rename(draft, directory.resolve(name));
            return true;
        });
    }

    void update(String name, String project, boolean filling) throws IOException {
        Note note = note(name);
        Note changed = new Note(VERSION, project, note.anonymous(), note.created(), filling);
        if (!changed.equals(note)) {
            write(directory.resolve(name), changed);
        }
    }

    /** Makes {@code fresh} the data, at once and when all of it is on disk. Returns the old, which is now a snapshot. */
    Path swap(String name, Path fresh, String reason) throws IOException, InterruptedException {
        // Beside the data, since directories of any owner can be exchanged within one directory.
        Path spare = data(name).resolveSibling(SPARE + LaunchRecord.newToken());
        update(name, note(name).project(), false);
        move(fresh, spare);
        Directories.syncFileSystem(directory.resolve(name));
        Directories.exchange(spare, data(name));
        return keep(name, spare, reason + "-" + now());
    }

    /** Makes a copy that is whole a snapshot. */
    Path keep(String name, Path copy, String snapshot) throws IOException, InterruptedException {
        Directories.createPrivate(snapshots(name));
        Directories.syncFileSystem(snapshots(name));
        move(copy, snapshots(name).resolve(snapshot));
        return snapshots(name).resolve(snapshot);
    }

    static String now() {
        return STAMP.format(Instant.now());
    }

    public List<VolumeInfo> list(Uses uses) throws IOException, InterruptedException {
        List<Use> known = uses.now();
        List<VolumeInfo> all = new ArrayList<>();
        for (String name : names()) {
            Note note = note(name);
            all.add(new VolumeInfo(
                    name,
                    note.project().isEmpty() ? null : note.project(),
                    note.anonymous(),
                    VolumeBackend.nameOf(data(name)),
                    data(name).toString(),
                    note.created(),
                    Directories.list(snapshots(name)).stream()
                            .map(snapshot -> snapshot.getFileName().toString())
                            .toList(),
                    usersOf(name, known, false),
                    null));
        }
        return all;
    }

    /** With its snapshots. */
    public void remove(String name, Uses uses) throws IOException, InterruptedException {
        backend.discard(inTurn(name, () -> {
            require(name);
            List<String> users = usersOf(name, uses.now(), false);
            if (!users.isEmpty()) {
                throw inUse(name, users);
            }
            return condemn(directory.resolve(name), "volume");
        }));
    }

    /** What earlier agents left. Drafts go in the background, and data that was being swapped becomes a snapshot. */
    public void sweep(Consumer<Exception> trouble) throws IOException {
        for (String name : names()) {
            for (Path spare : Directories.list(directory.resolve(name))) {
                try {
                    if (spare.getFileName().toString().startsWith(SPARE)) {
                        keep(name, spare, "interrupted-" + now());
                    }
                } catch (IOException | InterruptedException failure) {
                    trouble.accept(failure);
                }
            }
        }
        for (Path draft : Directories.list(directory.resolve(".drafts"))) {
            Threads.platform("discard").start(() -> {
                try {
                    backend.discard(draft);
                } catch (IOException | InterruptedException failure) {
                    trouble.accept(failure);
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
        return new RefusedException(
                ErrorCode.NOT_FOUND,
                "There is no volume " + Values.quote(name) + "."
                        + known.stream()
                                .filter(other -> other.endsWith("_" + name))
                                .findFirst()
                                .map(other -> " Did you mean '" + other + "'?")
                                .orElse(Spelling.hint(name, known)));
    }

    Path snapshots(String name) {
        return data(name).resolveSibling("snapshots");
    }

    Path holders(String name) {
        return data(name).resolveSibling("holders");
    }

    /** A new directory for work in progress, which the next agent removes. */
    Path draft() throws IOException {
        Path draft = directory.resolve(".drafts", LaunchRecord.newToken());
        Directories.createPrivate(draft);
        return draft;
    }

    /** Takes a tree out of sight at once. Returns the draft that has it as {@code what}. */
    Path condemn(Path tree, String what) throws IOException, InterruptedException {
        FileTrees.refuseMounts(tree);
        Path draft = draft();
        move(tree, draft.resolve(what));
        return draft;
    }

    /** Only its owner may move a directory to another, and a plain user is not that of a container's. */
    void move(Path source, Path target) throws IOException, InterruptedException {
        try {
            Directories.rename(source, target);
        } catch (AccessDeniedException notOwn) {
            userNamespace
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

    /** No run is given the volume meanwhile. */
    <T> T inTurn(String name, BackgroundTasks.Work<T> change) throws IOException, InterruptedException {
        ReentrantLock changing = turns.computeIfAbsent(name, _ -> new ReentrantLock());
        changing.lockInterruptibly();
        try {
            return change.run();
        } finally {
            changing.unlock();
        }
    }

    private List<String> names() throws IOException {
        return Directories.list(directory).stream()
                .filter(path -> Files.exists(path.resolve("volume.json"))
                        || Files.exists(path.resolve("data"), LinkOption.NOFOLLOW_LINKS))
                .map(path -> path.getFileName().toString())
                .toList();
    }

    /** One whose note is lost or damaged counts as made by hand, so only {@code volume rm} deletes it. */
    Note note(String name) throws IOException {
        Optional<Note> stored;
        try {
            stored = StoredJson.read(directory.resolve(name, "volume.json"), VERSION, Note.class);
        } catch (DamagedFileException damaged) {
            stored = Optional.empty();
        }
        if (stored.isPresent()) {
            return stored.get();
        }
        Instant changed = Files.getLastModifiedTime(directory.resolve(name)).toInstant();
        return new Note(VERSION, "", false, changed.truncatedTo(ChronoUnit.MILLIS), false);
    }

    private static void write(Path volume, Note note) throws IOException {
        Directories.replace(volume.resolve("volume.json"), Json.write(note));
    }
}
