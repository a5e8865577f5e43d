package dev.reeve.host.tool;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The host's crun, and whether it is new enough. An older one ignores what it does not know, without an error. */
public record Crun(UserNamespace userNamespace) {
    /**
     * Before 0.19 crun ignores a seccomp filter's default errno, so the C library cannot start a thread. Before 1.4.4
     * {@code exec} grants inheritable capabilities. Before 1.5 it does not create a missing working directory.
     */
    private static final Version OLDEST = new Version(1, 5);

    private static final Pattern VERSION = Pattern.compile("crun version (\\d{1,4})\\.(\\d{1,4})\\S*");

    /** By path, so that a start runs no further program. */
    private static final Map<String, Answer> ANSWERS = new ConcurrentHashMap<>();

    /** {@code attributes} change when the file is replaced. */
    private record Answer(Map<String, Object> attributes, String firstLine) {}

    private record Version(int major, int minor) {
        boolean isBefore(Version other) {
            return major != other.major ? major < other.major : minor < other.minor;
        }

        @Override
        public String toString() {
            return major + "." + minor;
        }
    }

    /** Why no container can run with it, with the remedy. */
    public Optional<String> objection() {
        return userNamespace.tools().objectionTo("crun").or(this::objectionToVersion);
    }

    /** The first line of {@code crun --version}. */
    public String describe() throws IOException, InterruptedException {
        String program = userNamespace.tools().command("crun").getFirst();
        Map<String, Object> attributes = Files.readAttributes(Path.of(program), "unix:dev,ino,size,ctime");
        Answer known = ANSWERS.get(program);
        if (known == null || !known.attributes().equals(attributes)) {
            String output = userNamespace.plainly("crun", "--version").run();
            known = new Answer(attributes, output.lines().findFirst().orElse("crun"));
            ANSWERS.put(program, known);
        }
        return known.firstLine();
    }

    public boolean isBefore(int major, int minor) throws IOException, InterruptedException {
        return nameIfBefore(new Version(major, minor)).isPresent();
    }

    /** A build that gives no version number, as one from a source archive does, is taken to be recent. */
    private Optional<String> nameIfBefore(Version least) throws IOException, InterruptedException {
        Matcher found = VERSION.matcher(describe());
        boolean older = found.lookingAt()
                && new Version(Integer.parseInt(found.group(1)), Integer.parseInt(found.group(2))).isBefore(least);
        return older ? Optional.of(found.group()) : Optional.empty();
    }

    private Optional<String> objectionToVersion() {
        try {
            return nameIfBefore(OLDEST)
                    .map(name -> name + " is too old for containers; install crun " + OLDEST
                            + " or later, as from github.com/containers/crun/releases, and put it first in Reeve's PATH"
                            + " or set tools.crun in agent.yaml");
        } catch (IOException failure) {
            return Optional.empty(); // this may pass, and otherwise the start fails in crun's own words
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        }
    }
}
