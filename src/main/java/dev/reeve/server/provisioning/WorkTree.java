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

/** A directory with a repository's files. One that has been changed or made there may be data, and is never touched. */
record WorkTree(GitRepository git, Path directory, Path index) {
    /** What it was last given, to go back to. Empty before its first files. */
    Optional<String> tree() throws IOException, InterruptedException {
        return Files.exists(index) ? GitRepository.answer(on(index, "write-tree")) : Optional.empty();
    }

    /** Returns the files that were left as they are, though the commit has them otherwise. */
    Set<String> checkOut(String commit) throws IOException, InterruptedException {
        Path wanted = index.resolveSibling(index.getFileName() + ".next");
        for (Path stale : List.of(wanted, Path.of(wanted + ".lock"), Path.of(index + ".lock"))) {
            Files.deleteIfExists(stale);
        }
        forget(index, differing(index));
        on(wanted, "read-tree", commit).text();
        Set<String> kept = differing(wanted);
        kept.removeAll(names(on(index, "ls-files", "-z")));
        forget(wanted, kept);
        on(index, "read-tree", "--reset", "-u", on(wanted, "write-tree").text()).text();
        Files.delete(wanted);
        return kept;
    }

    private Set<String> differing(Path from) throws IOException, InterruptedException {
        on(from, "update-index", "-q", "--refresh").text();
        return names(on(from, "diff-files", "--name-only", "-z", "--diff-filter=MT"));
    }

    private void forget(Path from, Set<String> names) throws IOException, InterruptedException {
        if (!names.isEmpty()) {
            on(from, "update-index", "--force-remove", "-z", "--stdin").text(String.join("\0", names) + "\0");
        }
    }

    private static Set<String> names(HostCommand command) throws IOException, InterruptedException {
        return Pattern.compile("\0")
                .splitAsStream(command.text())
                .filter(name -> !name.isEmpty())
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private HostCommand on(Path chosen, String... arguments) throws IOException {
        return git.in(
                directory,
                Map.of(
                        "GIT_DIR",
                        git.directory().toString(),
                        "GIT_WORK_TREE",
                        ".",
                        "GIT_INDEX_FILE",
                        chosen.toString()),
                arguments);
    }
}
