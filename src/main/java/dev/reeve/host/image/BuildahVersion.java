package dev.reeve.host.image;

import dev.reeve.base.error.Objection;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version of Buildah, and the BuildKit syntax that it rejects or handles incorrectly. */
public record BuildahVersion(int major, int minor) {
    private static final Pattern NUMBER = Pattern.compile("version (\\d{1,4})\\.(\\d{1,4})");
    private static final int UNSUPPORTED = Integer.MAX_VALUE;
    private static final int NAMED_CONTEXTS = 27;
    private static final int RAISED_LIMITS = 33;
    private static final int OCI_1_2 = 35;

    /** The version that {@code doctor} recommends. Later additions are useful only with build secrets. */
    private static final int RECOMMENDED = 41;

    /** {@code since} is the first 1.x version that handles the syntax correctly. */
    private record Syntax(String name, int since, Predicate<DockerfileInstruction> isIn) {}

    private static final List<Syntax> SYNTAX = List.of(
            // 1.33 accepts heredocs, but reuses the cache for a changed one and expands the shell's variables.
            new Syntax("a heredoc", 36, DockerfileInstruction::hasHeredoc),
            flag("COPY", "link", 41),
            flag("ADD", "link", 41),
            flag("COPY", "parents", 40),
            flag("COPY", "exclude", 38),
            flag("ADD", "exclude", 38),
            flag("ADD", "checksum", 33),
            flag("RUN", "network", 30),
            flag("HEALTHCHECK", "start-interval", 37),
            // Earlier versions download the URL as a file.
            new Syntax("ADD of a Git repository", 38, BuildahVersion::addsRepository),
            // Earlier versions write into the user's sources. BuildKit discards the writes.
            new Syntax("RUN --mount=type=bind,rw", 39, DockerfileInstruction::hasWritableBind),
            mount("RUN --mount of a bind, cache or tmpfs", 24, "type", List.of("bind", "cache", "tmpfs")::contains),
            mount("RUN --mount=type=secret,env", 44, "env", _ -> true),
            flag("ADD", "keep-git-dir", UNSUPPORTED),
            flag("ADD", "unpack", UNSUPPORTED),
            flag("RUN", "device", UNSUPPORTED),
            flag("RUN", "security", UNSUPPORTED));

    private static Syntax flag(String keyword, String name, int since) {
        Predicate<DockerfileInstruction> isIn =
                step -> step.keyword().equals(keyword) && step.flag(name).isPresent();
        return new Syntax(keyword + " --" + name, since, isIn);
    }

    private static Syntax mount(String name, int since, String option, Predicate<String> value) {
        return new Syntax(name, since, step -> step.mountOption(option).anyMatch(value));
    }

    private static boolean addsRepository(DockerfileInstruction step) {
        return step.keyword().equals("ADD")
                && step.arguments().stream()
                        .anyMatch(source -> source.matches("(git@|git://|ssh://).*|https?://[^#]*\\.git(#.*)?"));
    }

    public static BuildahVersion of(UserNamespace userNamespace) throws IOException, InterruptedException {
        // Buildah fails without a home directory, which a service account may not have.
        ShimRequest request = new ShimRequest().withEnvironment(Map.of("HOME", "/", "XDG_CONFIG_HOME", "/"));
        List<String> command = userNamespace.tools().command("buildah", "--version");
        Matcher number = NUMBER.matcher(userNamespace.tool(command, request).run());
        if (!number.find()) {
            throw new IOException("`buildah --version` did not print a version");
        }
        return new BuildahVersion(Integer.parseInt(number.group(1)), Integer.parseInt(number.group(2)));
    }

    private boolean isAtLeast(int release) {
        return major > 1 || minor >= release;
    }

    boolean writesOci12() {
        return isAtLeast(OCI_1_2);
    }

    /** Returns true if this version requests high resource limits even where it cannot raise them. */
    boolean raisesLimits() {
        return isAtLeast(RAISED_LIMITS);
    }

    /** Returns an error if this version lacks named contexts. {@code use} is the feature that needs them. */
    Optional<String> objectionToNamedContexts(String use) {
        return isAtLeast(NAMED_CONTEXTS) ? Optional.empty() : Optional.of(tooOld(use, NAMED_CONTEXTS));
    }

    /** Returns an error for the instruction that needs the newest version, if this version is too old for any. */
    Optional<String> objectionTo(List<DockerfileInstruction> instructions) {
        return SYNTAX.stream()
                .filter(syntax -> syntax.since() != UNSUPPORTED && !isAtLeast(syntax.since()))
                .sorted((one, other) -> other.since() - one.since())
                .flatMap(syntax -> uses(syntax, instructions).map(use -> tooOld(use, syntax.since())).stream())
                .findFirst();
    }

    /** Returns a possible reason for a failed build. It prevents no build, since a later version may support it. */
    static Optional<String> unsupportedIn(List<DockerfileInstruction> instructions) {
        return SYNTAX.stream()
                .filter(syntax -> syntax.since() == UNSUPPORTED)
                .flatMap(syntax -> uses(syntax, instructions).stream())
                .findFirst()
                .map(use -> "Buildah does not support " + use
                        + ". Build the image with Docker, and use `reeve image load`");
    }

    private static Optional<String> uses(Syntax syntax, List<DockerfileInstruction> instructions) {
        return instructions.stream()
                .filter(syntax.isIn())
                .findFirst()
                .map(step -> syntax.name() + " (line " + step.line() + " of the Dockerfile)");
    }

    private String tooOld(String use, int since) {
        return this + " is too old for " + use + ", which needs 1." + since + "; " + remedy(since);
    }

    /** Returns the features that this version lacks, and how to upgrade. */
    public Optional<Objection> missingFeatures() {
        List<String> lacking = SYNTAX.stream()
                .filter(syntax -> syntax.since() <= RECOMMENDED && !isAtLeast(syntax.since()))
                .map(Syntax::name)
                .toList();
        String cause = this + " builds plain Dockerfiles, but is too old for " + String.join(", ", lacking);
        return lacking.isEmpty() ? Optional.empty() : Optional.of(new Objection(cause, remedy(RECOMMENDED)));
    }

    private static String remedy(int since) {
        return "install Buildah 1." + Math.max(since, RECOMMENDED)
                + " or later, such as conda-forge's (`micromamba create -p /opt/buildah -c conda-forge buildah`),"
                + " and set tools.buildah in agent.yaml to its path";
    }

    @Override
    public String toString() {
        return "Buildah " + major + "." + minor;
    }
}
