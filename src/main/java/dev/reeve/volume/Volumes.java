package dev.reeve.volume;

import dev.reeve.download.Sha256;
import dev.reeve.json.Json;
import dev.reeve.json.StoredJson;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.linux.Folders;
import dev.reeve.linux.Trees;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Spelling;
import dev.reeve.manifest.spec.Values;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.RunNote;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The machine's volumes. Each is a folder with a note, its data and its snapshots, and appears and goes as a whole. */
public final class Volumes {
    private static final int VERSION = 1;

    /** {@code project} is empty for one that was made by hand. {@code filling} is set while an image's files are copied in. */
    private record Note(int version, String project, boolean anonymous, Instant created, boolean filling) {}

    /** Who has a volume, as {@code PROJECT/SERVICE}. */
    public record Use(String user, String volume, boolean running) {}

    public interface Uses {
        List<Use> now() throws IOException, InterruptedException;
    }

    /** {@code project} is null for one that was made by hand. */
    public record Info(
            String name,
            @Nullable String project,
            boolean anonymous,
            String path,
            Instant created,
            List<String> snapshots,
            List<String> usedBy) {}

    /** What an image has for a new volume, if anything. */
    public interface Seed {
        Optional<Path> find() throws IOException, InterruptedException;
    }

    private final Realm realm;
    private final Path folder;
    private final ReentrantLock changing = new ReentrantLock();

    public Volumes(Realm realm) {
        this.realm = realm;
        this.folder = realm.facilities().home().state().resolve("volumes");
    }

    /** The same for each of an instance's runs, so that its data is found again. */
    private static String nameOf(InstanceId id, Mount.Volume mount) {
        return mount.source() != null
                ? mount.source().name()
                : id.project() + "_" + id.name() + "." + id.replica() + "_"
                        + Sha256.of(mount.target()).substring(0, 12);
    }

    public static List<String> namesOf(InstanceId id, ContainerSpec container, Predicate<Mount.Volume> which) {
        return container.allMounts().stream()
                .flatMap(mount -> mount instanceof Mount.Volume volume && which.test(volume)
                        ? Stream.of(nameOf(id, volume))
                        : Stream.empty())
                .toList();
    }

    Path data(String name) {
        return folder.resolve(Mount.Named.check(name), "data");
    }

    public boolean exists(String name) {
        return Files.isDirectory(data(name));
    }

    public static String absence(String name) {
        return "the external volume " + name + " does not exist; make it with `reeve volume create " + name + "`";
    }

    /** Returns whether it is new. */
    public boolean create(String name, String project, boolean anonymous) throws IOException, InterruptedException {
        return inTurn(() -> {
            if (exists(name)) {
                return false;
            }
            Path draft = draft();
            Files.setAttribute(Files.createDirectory(draft.resolve("data")), "unix:mode", 0755);
            write(draft, new Note(VERSION, project, anonymous, Instant.now().truncatedTo(ChronoUnit.MILLIS), false));
            Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
            return true;
        });
    }

    /**
     * Returns its data, for a run whose use of it is on record. An empty one takes the image's files and their owner, if
     * {@code mayFill}. A copy that a crash cut short is made again.
     */
    public Path open(InstanceId id, Mount.Volume mount, boolean mayFill, Seed seed)
            throws IOException, InterruptedException {
        String name = nameOf(id, mount);
        return inTurn(() -> {
            if (mount.source() != null && mount.source().external() && !exists(name)) {
                throw new IOException(absence(name));
            }
            boolean isNew = create(name, id.project(), mount.source() == null);
            Note note = note(name);
            Optional<Path> source = mount.copy() && (note.filling() || ((isNew || mayFill) && isEmpty(data(name))))
                    ? seed.find()
                    : Optional.empty();
            if (source.isPresent()) {
                write(folder.resolve(name), new Note(VERSION, note.project(), note.anonymous(), note.created(), true));
                copy(source.get(), data(name));
            }
            // One that was restored or made by hand is the project's once that declares it as its own.
            String owner = note.project().isEmpty()
                            && mount.source() != null
                            && !mount.source().external()
                    ? id.project()
                    : note.project();
            if (source.isPresent() || note.filling() || !owner.equals(note.project())) {
                write(folder.resolve(name), new Note(VERSION, owner, note.anonymous(), note.created(), false));
            }
            return data(name);
        });
    }

    /** So that no unfinished copy of an image's files is taken up again, over what it holds from now on. */
    void markFilled(String name) throws IOException {
        Note note = note(name);
        write(folder.resolve(name), new Note(VERSION, note.project(), note.anonymous(), note.created(), false));
    }

    /** Makes a folder that serves as a volume for one run, and is none of the machine's. */
    public Path passing(Path data, Seed seed) throws IOException, InterruptedException {
        Folders.createOpen(data);
        Optional<Path> source = seed.find();
        if (source.isPresent()) {
            copy(source.get(), data);
        }
        return data;
    }

    /** With the owner, mode and time of the top folder itself. */
    void copy(Path source, Path target) throws IOException, InterruptedException {
        realm.asRoot("cp", "-aT", "--reflink=auto", "--", source.toString(), target.toString())
                .run();
    }

    public List<Info> list(Uses uses) throws IOException, InterruptedException {
        List<Use> known = uses.now();
        List<Info> all = new ArrayList<>();
        for (String name : names()) {
            Note note = note(name);
            all.add(new Info(
                    name,
                    note.project().isEmpty() ? null : note.project(),
                    note.anonymous(),
                    data(name).toString(),
                    note.created(),
                    Folders.list(snapshots(name)).stream()
                            .map(snapshot -> snapshot.getFileName().toString())
                            .toList(),
                    usersOf(name, known, false)));
        }
        return all;
    }

    /** With its snapshots. */
    public void remove(String name, Uses uses) throws IOException, InterruptedException {
        realm.remove(inTurn(() -> {
            require(name);
            List<String> users = usersOf(name, uses.now(), false);
            if (!users.isEmpty()) {
                throw new RefusedException(
                        RefusedException.Kind.CONFLICT,
                        "The volume " + name + " is in use by " + Values.some(users) + ". Bring that down first.");
            }
            return condemn(folder.resolve(name));
        }));
    }

    /** Those that a project made, unless another uses them. */
    public void removeAllOf(String project, Uses uses) throws IOException, InterruptedException {
        for (Info volume : names().isEmpty() ? List.<Info>of() : list(uses)) {
            if (project.equals(volume.project()) && volume.usedBy().isEmpty()) {
                remove(volume.name(), uses);
            }
        }
    }

    /** Of earlier agents. It lists them now, and removes them in the background. */
    public void sweep(Consumer<Exception> trouble) throws IOException {
        for (Path draft : Folders.list(folder.resolve(".drafts"))) {
            Thread.startVirtualThread(() -> {
                try {
                    realm.remove(draft);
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
            throw new RefusedException(
                    RefusedException.Kind.NOT_FOUND,
                    "There is no volume " + Values.quote(name) + "."
                            + names().stream()
                                    .filter(other -> other.endsWith("_" + name))
                                    .findFirst()
                                    .map(other -> " Did you mean '" + other + "'?")
                                    .orElse(Spelling.hint(name, names())));
        }
    }

    Path snapshots(String name) {
        return data(name).resolveSibling("snapshots");
    }

    /** A new folder for work in progress, which the next agent removes. */
    Path draft() throws IOException {
        Path draft = folder.resolve(".drafts", RunNote.newToken());
        Folders.createPrivate(draft);
        return draft;
    }

    /** Takes a tree out of sight at once. Returns what is then to be removed. */
    Path condemn(Path tree) throws IOException, InterruptedException {
        Trees.refuseMounts(tree);
        Path draft = draft();
        move(tree, draft.resolve("old"));
        return draft;
    }

    /** Only its owner may move a folder to another, and a plain user is not that of a container's. */
    void move(Path source, Path target) throws IOException, InterruptedException {
        try {
            Files.move(source, target, StandardCopyOption.ATOMIC_MOVE);
        } catch (AccessDeniedException notOwn) {
            realm.asRoot("mv", "-T", "--", source.toString(), target.toString()).run();
        }
    }

    Realm realm() {
        return realm;
    }

    interface Change<T> {
        T make() throws IOException, InterruptedException;
    }

    /** No run is given a volume meanwhile. */
    <T> T inTurn(Change<T> change) throws IOException, InterruptedException {
        changing.lockInterruptibly();
        try {
            return change.make();
        } finally {
            changing.unlock();
        }
    }

    private List<String> names() throws IOException {
        return Folders.list(folder).stream()
                .filter(path -> Files.exists(path.resolve("volume.json")))
                .map(path -> path.getFileName().toString())
                .toList();
    }

    private Note note(String name) throws IOException {
        Path file = folder.resolve(name, "volume.json");
        return StoredJson.read(file, VERSION, Note.class).orElseThrow(() -> new NoSuchFileException(file.toString()));
    }

    private static void write(Path volume, Note note) throws IOException {
        Folders.replace(volume.resolve("volume.json"), Json.write(note));
    }

    /** One that this user cannot look into has been given to a container's user already. */
    private static boolean isEmpty(Path data) throws IOException {
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(data)) {
            return !entries.iterator().hasNext();
        } catch (AccessDeniedException closed) {
            return false;
        }
    }
}
