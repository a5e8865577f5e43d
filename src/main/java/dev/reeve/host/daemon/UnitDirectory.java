package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Systemctl;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The directory in which Reeve writes units for one systemd manager. It changes only files with Reeve's header. */
record UnitDirectory(Path path) {
    private static final Path SYSTEM = Path.of("/etc/systemd/system");
    private static final Path PACKAGED = Path.of("/lib/systemd/system");

    /** Finds the directory where the service is enabled. Runs no program, because every cold start calls this. */
    static Optional<UnitDirectory> enabling(String service, UnitTemplates units) {
        String wants = units.system() ? "multi-user.target.wants" : "default.target.wants";
        return candidates(units).stream()
                .filter(directory -> Files.exists(directory.resolve(wants).resolve(service)))
                .findFirst()
                .map(UnitDirectory::new);
    }

    /** Picks a directory that the manager searches. A user's manager may lack the shell's XDG_CONFIG_HOME. */
    static UnitDirectory ofManager(UnitTemplates units) throws IOException, InterruptedException {
        String searched = Systemctl.searchPath();
        List<Path> candidates = candidates(units);
        return new UnitDirectory(candidates.stream()
                .filter(directory -> searched.contains(directory.toString()))
                .findFirst()
                .or(() -> candidates.reversed().stream().findFirst())
                .orElseThrow(() -> DaemonFailure.of("HOME is not set, so there is no directory for your units.")));
    }

    private static List<Path> candidates(UnitTemplates units) {
        if (units.system()) {
            return List.of(SYSTEM);
        }
        Optional<Path> configured = ReeveHome.absolute(units.environment(), "XDG_CONFIG_HOME");
        Optional<Path> usual = ReeveHome.absolute(units.environment(), "HOME").map(home -> home.resolve(".config"));
        return Stream.concat(configured.stream(), usual.stream())
                .map(configs -> configs.resolve("systemd/user"))
                .toList();
    }

    /** Returns true if anything changed. If a package provides an identical file, that file is used instead. */
    boolean write(Map<String, String> files) throws IOException {
        boolean changed = false;
        for (Map.Entry<String, String> wanted : files.entrySet()) {
            Path file = path.resolve(wanted.getKey());
            if (path.equals(SYSTEM) && read(PACKAGED.resolve(wanted.getKey())).equals(wanted.getValue())) {
                changed |= remove(wanted.getKey());
            } else if (!isForeign(wanted.getKey()) && !read(file).equals(wanted.getValue())) {
                Directories.createPublic(requireNonNull(file.getParent()));
                Directories.replace(file, wanted.getValue());
                Files.setAttribute(file, "unix:mode", 0644);
                changed = true;
            }
        }
        return changed;
    }

    /** Removes a file, and its drop-in directory if that becomes empty. Returns true if the file was removed. */
    boolean remove(String name) throws IOException {
        Path file = path.resolve(name);
        boolean removed = !isForeign(name) && Files.deleteIfExists(file);
        Path directory = requireNonNull(file.getParent());
        if (removed && !directory.equals(path) && Directories.list(directory).isEmpty()) {
            Files.delete(directory);
        }
        return removed;
    }

    /** Returns the names of a unit's drop-ins. */
    List<String> dropIns(String unit) throws IOException {
        return Directories.list(path.resolve(unit + ".d")).stream()
                .map(file -> path.relativize(file).toString())
                .toList();
    }

    /** Returns true for a unit that an administrator wrote or masked. */
    boolean isForeign(String name) throws IOException {
        Path file = path.resolve(name);
        return Files.exists(file, LinkOption.NOFOLLOW_LINKS)
                && (Files.isSymbolicLink(file) || !read(file).startsWith(UnitTemplates.MARK));
    }

    private static String read(Path file) throws IOException {
        return Files.isRegularFile(file) ? new String(Files.readAllBytes(file), UTF_8) : "";
    }
}
