package dev.reeve.server.provisioning;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.Errno;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.value.Sha256;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.host.loader.LocalHost;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.settings.ServerSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server's repositories. The user's are never written to: each is served from a copy, which also has the uncommitted
 * changes. Those received from the parent server are served unchanged.
 */
public record ServedRepositories(ReeveHome home, Map<String, String> environment) {
    private static final Logger LOG = LoggerFactory.getLogger(ServedRepositories.class);
    private static final String WORKING = "refs/heads/_working";

    /** A fixed author and date give the same changes the same commit, so that nothing restarts. */
    private static final Map<String, String> AUTHOR = Map.of(
            "GIT_AUTHOR_NAME", "Reeve",
            "GIT_AUTHOR_EMAIL", "reeve@localhost",
            "GIT_AUTHOR_DATE", "@0 +0000",
            "GIT_COMMITTER_NAME", "Reeve",
            "GIT_COMMITTER_EMAIL", "reeve@localhost",
            "GIT_COMMITTER_DATE", "@0 +0000");

    public static ServerSettings settingsOf(ReeveHome home) throws IOException {
        return ServerSettings.read(home.etc().resolve("server.yaml"), new LocalHost(home::catalog));
    }

    /** Opens a repository or throws {@link RefusedException}. {@code refresh} updates the copy first. */
    public GitRepository open(String name, boolean refresh) throws IOException, InterruptedException {
        Path source = settingsOf(home).repositories().get(ServerNames.repository(name));
        if (source == null) {
            if (Files.notExists(received(name).directory())) {
                throw new RefusedException(
                        ErrorCode.UNKNOWN_REPOSITORY,
                        "The server has no repository " + Values.quote(name)
                                + ". Name it under 'repositories' in server.yaml.");
            }
            return received(name);
        }
        String copyName = name + "-" + Sha256.of(source.toString()).substring(0, 12) + ".git";
        GitRepository copy = GitRepository.at(home.cache().resolve("repositories", copyName), environment);
        if (refresh || Files.notExists(copy.directory())) {
            try (FileMutex _ = FileMutex.on(copy.directory())) {
                updateCopy(source, copy);
            } catch (IOException failure) {
                throw new IOException("cannot read the repository " + name + ": " + Errno.explain(failure), failure);
            }
        }
        return copy;
    }

    GitRepository received(String name) {
        return GitRepository.at(
                home.state().resolve("server/repositories", ServerNames.repository(name) + ".git"), environment);
    }

    private static void updateCopy(Path source, GitRepository copy) throws IOException, InterruptedException {
        copy.create();
        copy.run(
                "fetch",
                "--quiet",
                "--prune",
                "--no-tags",
                "--update-shallow",
                "--",
                source.toString(),
                "+refs/heads/*:refs/heads/*",
                "^" + WORKING,
                "+refs/tags/*:refs/tags/*");
        Optional<String> head = copy.in(source, Map.of(), "rev-parse", "--quiet", "--verify", "HEAD")
                .tryText();
        Optional<String> branch =
                copy.in(source, Map.of(), "symbolic-ref", "--quiet", "HEAD").tryText();
        if (branch.isPresent()) {
            copy.run("symbolic-ref", "HEAD", branch.get());
        } else {
            copy.run("fetch", "--quiet", "--update-shallow", "--", source.toString(), "HEAD");
            copy.run("update-ref", "--no-deref", "HEAD", head.orElseThrow());
        }
        if (copy.in(source, Map.of(), "rev-parse", "--is-inside-work-tree")
                .text()
                .equals("true")) {
            try {
                copy.run("update-ref", WORKING, commitChanges(source, head, copy));
            } catch (IOException failure) {
                LOG.warn("{} has no _working branch for now: {}", source, Errno.explain(failure));
                copy.run("update-ref", "-d", WORKING);
            }
        }
    }

    /** Commits the working tree with the source's ignore rules, but writes the index and objects to the copy. */
    private static String commitChanges(Path source, Optional<String> head, GitRepository copy)
            throws IOException, InterruptedException {
        Path index = copy.directory().resolve("working-index");
        Files.deleteIfExists(index.resolveSibling("working-index.lock"));
        String objects = copy.directory().resolve("objects").toString();
        Map<String, String> variables = Map.of("GIT_INDEX_FILE", index.toString(), "GIT_OBJECT_DIRECTORY", objects);
        if (head.isPresent()) {
            copy.in(source, variables, "read-tree", "--reset", head.get()).text();
        } else {
            Files.deleteIfExists(index);
        }
        copy.in(source, variables, "add", "--all").text();
        String tree = copy.in(source, variables, "write-tree").text();
        if (head.isPresent() && copy.run("rev-parse", head.get() + "^{tree}").equals(tree)) {
            return head.get();
        }
        List<String> arguments = new ArrayList<>(
                List.of("--git-dir=.", "commit-tree", "--no-gpg-sign", "-m", "Uncommitted changes", tree));
        head.ifPresent(parent -> arguments.addAll(List.of("-p", parent)));
        return copy.in(copy.directory(), AUTHOR, arguments.toArray(String[]::new))
                .text();
    }
}
