package dev.reeve.server.site;

import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.HostCommand;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.ServiceSpec;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Copies a project to another machine. Absolute paths are kept below one directory there, so relative paths still work.
 * It deletes nothing there, and does not overwrite what may be a service's data.
 *
 * @param manifestFiles the files that the manifest reads, which are copied even if git ignores them
 */
public record ProjectCopy(
        SshTarget here,
        SshTarget there,
        Path directory,
        List<ServiceSpec> services,
        Set<Path> manifestFiles,
        Consumer<String> warnings) {
    private static final long MAX_BYTES = 256L << 20;

    public void send() throws IOException, InterruptedException {
        List<Path> kept = existingWritableBinds();
        for (Path path : kept) {
            warnings.accept(path + " is not copied again, since a service may have written to it there."
                    + " Bind it with :ro to have it copied.");
        }
        Stream<Path> copied = Stream.concat(Stream.of(here.directory()), filesIn(directory).stream())
                .filter(file -> kept.stream().noneMatch(file::startsWith));
        List<Path> files = Stream.concat(copied, manifestFiles.stream())
                .filter(file -> Files.exists(file, LinkOption.NOFOLLOW_LINKS))
                .distinct()
                .toList();
        String names = files.stream().map(file -> "." + file + "\0").collect(joining());
        List<String> tar = List.of("tar", "--create", "--null", "--no-recursion", "--files-from=-", "--file=-");
        try (InputStream archive = new HostCommand(tar, here.environment(), Path.of("/")).spool(names)) {
            there.shell("set -e; mkdir -p " + SshTarget.projects() + "; cd " + SshTarget.projects()
                            + "; chmod 700 .; tar -xo -f -")
                    .run(archive, OutputStream.nullOutputStream());
        }
    }

    /** Returns the sources of writable bind mounts that already exist on the other machine. */
    private List<Path> existingWritableBinds() throws IOException, InterruptedException {
        String[] sources = services.stream()
                .flatMap(spec -> spec.findContainer().stream())
                .flatMap(container -> container.mounts().stream())
                .flatMap(mount ->
                        mount instanceof Mount.Bind bind && !bind.readOnly() && Files.exists(Path.of(bind.source()))
                                ? Stream.of(bind.source())
                                : Stream.empty())
                .distinct()
                .toArray(String[]::new);
        if (sources.length == 0) {
            return List.of();
        }
        String script = "for path; do [ ! -e " + SshTarget.projects() + "\"$path\" ] || printf '%s\\n' \"$path\"; done";
        return there.shell(script, sources).text().lines().map(Path::of).toList();
    }

    /** Lists a directory's files, except those that git ignores. If git ignores all of them, lists all. */
    private List<Path> filesIn(Path top) throws IOException, InterruptedException {
        List<String> git = List.of("sh", "-c", "git ls-files -z --cached --others --exclude-standard");
        String names = new HostCommand(git, here.environment(), top).tryText().orElse("");
        boolean inGit = !names.isEmpty();
        List<Path> files = new ArrayList<>();
        long bytes = 0;
        try (Stream<Path> all =
                inGit ? Pattern.compile("\0").splitAsStream(names).map(top::resolve) : Files.walk(top)) {
            for (Iterator<Path> each = all.iterator(); each.hasNext(); ) {
                Path file = each.next();
                // git lists a nested repository as one entry.
                boolean nested = inGit
                        && Files.isDirectory(file, LinkOption.NOFOLLOW_LINKS)
                        && Files.exists(file.resolve(".git"));
                List<Path> found = nested ? filesIn(file) : List.of(file);
                files.addAll(found);
                bytes += found.stream().mapToLong(one -> one.toFile().length()).sum();
                if (bytes > MAX_BYTES) {
                    throw new IOException(top + " is larger than the 256 MB that -H can copy;"
                            + " add files that the services do not need to .gitignore");
                }
            }
        }
        return files;
    }
}
