package dev.reeve.server.provisioning;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.json.Json;
import dev.reeve.base.linux.FileMutex;
import dev.reeve.base.value.Values;
import dev.reeve.host.daemon.ReeveHome;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.keys.RepositoryUse;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/**
 * Reads and writes bundles. A bundle is a spec with its repository's history: a line of JSON, then a git pack if there
 * is a repository. Pulls, pushes and transfers to a child's server all use this format.
 */
public record SpecBundles(ReeveHome home, Map<String, String> environment) {
    private static final int VERSION = 1;
    private static final int MAX_HEADER_BYTES = 2 * ServedSpecs.MAX_BYTES;

    /** {@code text} is in Base64, and {@code commit} is empty without a repository. */
    private record Header(int version, String spec, String text, String commit) {}

    /** A received spec. {@code repository} contains its commit, if it has one. */
    @SuppressWarnings("ArrayRecordComponent") // none is ever compared
    public record Opened(String spec, byte[] text, @Nullable GitRepository repository, String commit) {}

    /** Writes a bundle, after all checks have passed. {@code have} is a commit that the receiver has, or empty. */
    public void write(String spec, String have, OutputStream output) throws IOException, InterruptedException {
        byte[] text = new ServedSpecs(home).read(spec);
        RepositoryUse wanted = RepositoryUse.of(spec + ".yaml", text).orElse(null);
        if (wanted == null) {
            output.write(header(spec, text, ""));
            return;
        }
        GitRepository git = new ServedRepositories(home, environment).open(wanted.repository(), true);
        String commit = git.commit(wanted.ref())
                .orElseThrow(() -> new RefusedException(
                        ErrorCode.UNKNOWN_REF,
                        "The repository " + wanted.repository() + " has no " + Values.quote(wanted.ref()) + "."));
        String known = have.matches("[0-9a-f]{40}")
                ? git.commit(have).map(found -> "^" + found + "\n").orElse("")
                : "";
        output.write(header(spec, text, commit));
        git.command("pack-objects", "--quiet", "--revs", "--stdout")
                .run(new ByteArrayInputStream((commit + "\n" + known).getBytes(UTF_8)), output);
    }

    /** Reads a bundle, and stores its history under the repository name that the spec uses. */
    public Opened open(InputStream bundle) throws IOException, InterruptedException {
        InputStream input = new BufferedInputStream(bundle);
        Header header = readHeader(input);
        byte[] text = Base64.getDecoder().decode(header.text());
        RepositoryUse wanted = RepositoryUse.of(ServerNames.spec(header.spec()) + ".yaml", text)
                .orElse(null);
        if (wanted == null) {
            return new Opened(header.spec(), text, null, "");
        }
        GitRepository git = received(wanted);
        try (FileMutex _ = FileMutex.on(git.directory())) {
            git.create();
            git.command("index-pack", "--stdin").run(input, OutputStream.nullOutputStream());
            String ref = wanted.ref().equals(RepositoryUse.HEAD) ? RepositoryUse.HEAD : "refs/heads/" + wanted.ref();
            for (String old :
                    git.run("for-each-ref", "--format=%(refname)").lines().toList()) {
                if (old.startsWith(ref + "/") || ref.startsWith(old + "/")) {
                    git.run("update-ref", "-d", "--", old); // git cannot have both, so it was renamed
                }
            }
            git.run("update-ref", "--no-deref", "--", ref, header.commit());
        }
        return new Opened(header.spec(), text, git, header.commit());
    }

    /** Stores a bundle for this machine's server to serve, and returns the spec's name. */
    public String importForServing(InputStream bundle) throws IOException, InterruptedException {
        Opened opened = open(bundle);
        new ServedSpecs(home).keep(opened.spec(), opened.text());
        return opened.spec();
    }

    /** Returns the commit that this machine has for the spec with this text, or an empty string. */
    String commitOf(byte[] text) throws IOException, InterruptedException {
        RepositoryUse wanted = RepositoryUse.of("", text).orElse(null);
        return wanted == null ? "" : received(wanted).commit(wanted.ref()).orElse("");
    }

    private GitRepository received(RepositoryUse use) {
        return new ServedRepositories(home, environment).received(use.repository());
    }

    private static byte[] header(String spec, byte[] text, String commit) {
        return (Json.write(new Header(VERSION, spec, Base64.getEncoder().encodeToString(text), commit)) + "\n")
                .getBytes(UTF_8);
    }

    private static Header readHeader(InputStream input) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0 || line.size() == MAX_HEADER_BYTES) {
                throw new EOFException("the input is truncated, or is not a bundle");
            }
            line.write(next);
        }
        try {
            Header header = Json.read(line.toString(UTF_8), Header.class);
            if (header.version() != VERSION) {
                throw new IOException(
                        "the bundle has format " + header.version() + ", and this Reeve reads " + VERSION);
            }
            return header;
        } catch (JacksonException malformed) {
            throw new IOException("this is not a bundle from `reeve server export`", malformed);
        }
    }
}
