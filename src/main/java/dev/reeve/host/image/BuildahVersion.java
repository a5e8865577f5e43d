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

/** A release of Buildah, and the syntax of BuildKit's that it refuses or gets wrong. */
public record BuildahVersion(int major, int minor) {
    private static final Pattern NUMBER = Pattern.compile("version (\\d{1,4})\\.(\\d{1,4})");
    private static final int NONE = Integer.MAX_VALUE;
    private static final int NAMED_CONTEXTS = 27;
    private static final int RAISED_LIMITS = 33;
    private static final int OCI_1_2 = 35;

    /** The newest that {@code doctor} asks for. What came later is of no use without build secrets. */
    private static final int COMPLETE = 41;

    /** {@code since} is the first 1.x that gets it right. */
    private record Syntax(String name, int since, Predicate<DockerfileInstruction> isIn) {}

    private static final List<Syntax> SYNTAX = List.of(
            // 1.33 has them, but caches a step whose text has changed, and expands what is the shell's.
            new Syntax("a heredoc", 36, DockerfileInstruction::hasHeredoc),
            flag("COPY", "link", 41),
            flag("ADD", "link", 41),
            flag("COPY", "parents", 40),
            flag("COPY", "exclude", 38),
            flag("ADD", "exclude", 38),
            flag("ADD", "checksum", 33),
            flag("RUN", "network", 30),
            flag("HEALTHCHECK", "start-interval", 37),
            // Earlier ones download the URL as a file.
            new Syntax("ADD of a Git repository", 38, BuildahVersion::addsRepository),
            // Earlier ones write into the user's sources, where BuildKit discards the writes.
            new Syntax("RUN --mount=type=bind,rw", 39, DockerfileInstruction::hasWritableBind),
            new Syntax(
                    "RUN --mount of a bind, cache or tmpfs",
                    24,
                    step -> step.mountOption("type").anyMatch(List.of("bind", "cache", "tmpfs")::contains)),
            new Syntax(
                    "RUN --mount=type=secret,env",
                    44,
                    step -> step.mountOption("env").findAny().isPresent()),
            flag("ADD", "keep-git-dir", NONE),
            flag("ADD", "unpack", NONE),
            flag("RUN", "device", NONE),
            flag("RUN", "security", NONE));

    private static Syntax flag(String keyword, String name, int since) {
        return new Syntax(
                keyword + " --" + name,
                since,
                step -> step.keyword().equals(keyword) && step.flag(name).isPresent());
    }

    private static boolean addsRepository(DockerfileInstruction step) {
        return step.keyword().equals("ADD")
                && step.arguments().stream()
                        .anyMatch(source -> source.matches("(git@|git://|ssh://).*|https?://[^#]*\\.git(#.*)?"));
    }

    /** Asks the one that builds would use. */
    public static BuildahVersion of(UserNamespace userNamespace) throws IOException, InterruptedException {
        // It fails without a home that exists, which a service's account may lack.
        Matcher number = NUMBER.matcher(userNamespace
                .chore(
                        userNamespace.tools().command("buildah", "--version"),
                        new ShimRequest().with(Map.of("HOME", "/", "XDG_CONFIG_HOME", "/")))
                .run());
        if (!number.find()) {
            throw new IOException("`buildah --version` names no version");
        }
        return new BuildahVersion(Integer.parseInt(number.group(1)), Integer.parseInt(number.group(2)));
    }

    private boolean isAtLeast(int release) {
        return major > 1 || minor >= release;
    }

    boolean writesOci12() {
        return isAtLeast(OCI_1_2);
    }

    /** Whether it asks for high resource limits even where it may not raise them. */
    boolean raisesLimits() {
        return isAtLeast(RAISED_LIMITS);
    }

    /** {@code use} is what they are wanted for. */
    Optional<String> objectionToNamedContexts(String use) {
        return isAtLeast(NAMED_CONTEXTS) ? Optional.empty() : Optional.of(tooOld(use, NAMED_CONTEXTS));
    }

    /** Why it cannot build these, with the remedy. It names the one that needs the newest release. */
    Optional<String> objectionTo(List<DockerfileInstruction> instructions) {
        return SYNTAX.stream()
                .filter(syntax -> syntax.since() != NONE && !isAtLeast(syntax.since()))
                .sorted((one, other) -> other.since() - one.since())
                .flatMap(syntax -> uses(syntax, instructions).map(use -> tooOld(use, syntax.since())).stream())
                .findFirst();
    }

    /** What may explain a failure: a later release than is known here may have it, so it is no reason to refuse. */
    static Optional<String> unsupportedIn(List<DockerfileInstruction> instructions) {
        return SYNTAX.stream()
                .filter(syntax -> syntax.since() == NONE)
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

    /** What it lacks, with the remedy. */
    public Optional<Objection> shortcomings() {
        List<String> lacking = SYNTAX.stream()
                .filter(syntax -> syntax.since() <= COMPLETE && !isAtLeast(syntax.since()))
                .map(Syntax::name)
                .toList();
        return lacking.isEmpty()
                ? Optional.empty()
                : Optional.of(new Objection(
                        this + " builds plain Dockerfiles, but is too old for " + String.join(", ", lacking),
                        remedy(COMPLETE)));
    }

    private static String remedy(int since) {
        return "install Buildah 1." + Math.max(since, COMPLETE)
                + " or later, such as conda-forge's (`micromamba create -p /opt/buildah -c conda-forge buildah`),"
                + " and set tools.buildah in agent.yaml to its path";
    }

    @Override
    public String toString() {
        return "Buildah " + major + "." + minor;
    }
}
