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
 * A spec with its repository's history, as one stream: a line of JSON, and then a git pack if there is a repository.
 * It is what a node pulls, what the operator pushes, and what a parent hands down.
 */
public record SpecBundles(ReeveHome home, Map<String, String> environment) {
    private static final int VERSION = 1;
    private static final int MAX_LABEL_BYTES = 2 * ServedSpecs.MAX_BYTES;

    /** {@code text} is in Base64, and {@code commit} is empty without a repository. */
    private record Label(int version, String spec, String text, String commit) {}

    /** A spec that has come. Its commit is in {@code repository}, if it has one. */
    @SuppressWarnings("ArrayRecordComponent") // none is ever compared
    public record Opened(String spec, byte[] text, @Nullable GitRepository repository, String commit) {}

    /** Nothing is written before all that can be refused has been. {@code have} is a commit that may be left out, or empty. */
    public void write(String spec, String have, OutputStream output) throws IOException, InterruptedException {
        byte[] text = new ServedSpecs(home).read(spec);
        RepositoryUse wanted = RepositoryUse.of(spec + ".yaml", text).orElse(null);
        if (wanted == null) {
            output.write(label(spec, text, ""));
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
        output.write(label(spec, text, commit));
        git.command("pack-objects", "--quiet", "--revs", "--stdout")
                .run(new ByteArrayInputStream((commit + "\n" + known).getBytes(UTF_8)), output);
    }

    /** Takes its history in, under the name that the spec has for it. */
    public Opened open(InputStream parcel) throws IOException, InterruptedException {
        InputStream input = new BufferedInputStream(parcel);
        Label label = readLabel(input);
        byte[] text = Base64.getDecoder().decode(label.text());
        RepositoryUse wanted =
                RepositoryUse.of(ServerNames.spec(label.spec()) + ".yaml", text).orElse(null);
        if (wanted == null) {
            return new Opened(label.spec(), text, null, "");
        }
        GitRepository git = new ServedRepositories(home, environment).received(wanted.repository());
        try (FileMutex _ = FileMutex.on(git.directory())) {
            git.create();
            git.command("index-pack", "--stdin").run(input, OutputStream.nullOutputStream());
            String ref = wanted.ref().equals(RepositoryUse.HEAD) ? RepositoryUse.HEAD : "refs/heads/" + wanted.ref();
            for (String old : git.command("for-each-ref", "--format=%(refname)")
                    .text()
                    .lines()
                    .toList()) {
                if (old.startsWith(ref + "/") || ref.startsWith(old + "/")) {
                    git.command("update-ref", "-d", "--", old).text(); // git cannot have both, so it was renamed
                }
            }
            git.command("update-ref", "--no-deref", "--", ref, label.commit()).text();
        }
        return new Opened(label.spec(), text, git, label.commit());
    }

    /** For this machine's own server to give to its children. Returns the spec's name. */
    public String handDown(InputStream parcel) throws IOException, InterruptedException {
        Opened opened = open(parcel);
        new ServedSpecs(home).keep(opened.spec(), opened.text());
        return opened.spec();
    }

    /** The commit that this machine has for a spec that it had as this text; empty if none. */
    String commitOf(byte[] text) throws IOException, InterruptedException {
        RepositoryUse wanted = RepositoryUse.of("", text).orElse(null);
        return wanted == null
                ? ""
                : new ServedRepositories(home, environment)
                        .received(wanted.repository())
                        .commit(wanted.ref())
                        .orElse("");
    }

    private static byte[] label(String spec, byte[] text, String commit) {
        return (Json.write(new Label(VERSION, spec, Base64.getEncoder().encodeToString(text), commit)) + "\n")
                .getBytes(UTF_8);
    }

    private static Label readLabel(InputStream input) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0 || line.size() == MAX_LABEL_BYTES) {
                throw new EOFException("the parcel is cut short, or is none");
            }
            line.write(next);
        }
        try {
            Label label = Json.read(line.toString(UTF_8), Label.class);
            if (label.version() != VERSION) {
                throw new IOException("the parcel has format " + label.version() + ", and this Reeve reads " + VERSION);
            }
            return label;
        } catch (JacksonException malformed) {
            throw new IOException("this is not a parcel of `reeve server export`", malformed);
        }
    }
}
