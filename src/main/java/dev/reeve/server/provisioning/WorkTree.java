package dev.reeve.server.provisioning;

import dev.reeve.base.linux.HostCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A checkout of a repository. It never touches a locally modified or created file, which may be data. */
record WorkTree(GitRepository git, Path directory, Path index) {
    /** Returns the tree that was last checked out, for a rollback. */
    Optional<String> tree() throws IOException, InterruptedException {
        return Files.exists(index) ? on(index, "write-tree").tryText() : Optional.empty();
    }

    /** Checks out a commit, and returns the local files that were kept although they differ from it. */
    Set<String> checkOut(String commit) throws IOException, InterruptedException {
        Path wanted = index.resolveSibling(index.getFileName() + ".next");
        for (Path stale : List.of(wanted, Path.of(wanted + ".lock"), Path.of(index + ".lock"))) {
            Files.deleteIfExists(stale);
        }
        untrack(index, differing(index));
        on(wanted, "read-tree", commit).text();
        Set<String> kept = differing(wanted);
        kept.removeAll(names(on(index, "ls-files", "-z")));
        untrack(wanted, kept);
        on(index, "read-tree", "--reset", "-u", on(wanted, "write-tree").text()).text();
        Files.delete(wanted);
        return kept;
    }

    private Set<String> differing(Path from) throws IOException, InterruptedException {
        on(from, "update-index", "-q", "--refresh").text();
        return names(on(from, "diff-files", "--name-only", "-z", "--diff-filter=MT"));
    }

    private void untrack(Path from, Set<String> names) throws IOException, InterruptedException {
        if (!names.isEmpty()) {
            on(from, "update-index", "--force-remove", "-z", "--stdin").run(String.join("\0", names) + "\0");
        }
    }

    private static Set<String> names(HostCommand command) throws IOException, InterruptedException {
        return Pattern.compile("\0")
                .splitAsStream(command.text())
                .filter(name -> !name.isEmpty())
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private HostCommand on(Path indexFile, String... arguments) throws IOException {
        Map<String, String> variables = Map.of(
                "GIT_DIR", git.directory().toString(), "GIT_WORK_TREE", ".", "GIT_INDEX_FILE", indexFile.toString());
        return git.in(directory, variables, arguments);
    }
}
