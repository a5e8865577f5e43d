package dev.reeve.host.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.Errno;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * Chooses the agent's environment. Each agent records its variables, so that its successor inherits them instead of
 * those of whichever command starts it.
 */
public record AgentEnvironment(ReeveHome home) {
    private static final String PATH = "PATH";
    private static final String SYSTEM_DIRECTORIES = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    /** The inherited variables that do not select the home. */
    private static final List<String> SETTINGS =
            List.of(UnitTemplates.SWITCH, "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME");

    /** For a start after a deliberate stop. Only {@code PATH} is inherited from the last agent. */
    public Map<String, String> forFreshStart(Map<String, String> caller) {
        return of(UnitTemplates.areAllowedBy(caller), recorded().getOrDefault(PATH, caller.getOrDefault(PATH, "")));
    }

    /** For an agent that replaces another. The release's agents record nothing, so theirs are read from /proc. */
    public Map<String, String> forSuccessor(Map<String, String> caller, OptionalInt running) {
        Map<String, String> previous = recorded();
        if (previous.isEmpty() && running.isPresent()) {
            previous = read(Path.of("/proc/" + running.getAsInt() + "/environ"));
        }
        String path = previous.getOrDefault(PATH, SYSTEM_DIRECTORIES + ":" + caller.getOrDefault(PATH, ""));
        Map<String, String> variables = of(UnitTemplates.areAllowedBy(caller), path);
        if (!previous.isEmpty()) {
            previous.keySet().retainAll(SETTINGS);
            variables.keySet().removeAll(SETTINGS);
            variables.putAll(previous);
        }
        return variables;
    }

    /** Returns the complete environment of an agent with these settings. */
    public Map<String, String> of(boolean useSystemd, String path) {
        Map<String, String> variables = new TreeMap<>(home.settings());
        variables.put("LC_ALL", "C.UTF-8");
        variables.put(UnitTemplates.SWITCH, Boolean.toString(useSystemd));
        variables.put(PATH, withSystemDirectories(path));
        return variables;
    }

    /** Returns the search path for host tools. {@code configured} is the {@code tools.path} setting. */
    public static String searchPath(List<Path> configured, Map<String, String> variables) {
        return withSystemDirectories(
                configured.isEmpty()
                        ? variables.getOrDefault(PATH, "")
                        : configured.stream().map(Path::toString).collect(joining(":")));
    }

    private static String withSystemDirectories(String path) {
        return Stream.of(path, SYSTEM_DIRECTORIES)
                .flatMap(directories -> Arrays.stream(directories.split(":", -1)))
                .filter(directory -> directory.startsWith("/"))
                .distinct()
                .collect(joining(":"));
    }

    /** Records the variables. A failure is only logged, because a full disk must not prevent a start. */
    public void record(Map<String, String> variables) {
        if (recorded().equals(variables)) {
            return;
        }
        StringBuilder text = new StringBuilder();
        variables.forEach((name, value) -> text.append(name + "=" + value + "\0"));
        try {
            Directories.replace(file(), text.toString());
        } catch (IOException failure) {
            LoggerFactory.getLogger(AgentEnvironment.class)
                    .warn("cannot record the agent's environment: {}", Errno.explain(failure));
        }
    }

    private Map<String, String> recorded() {
        return read(file());
    }

    private Path file() {
        return home.state().resolve("agent.environment");
    }

    private static Map<String, String> read(Path file) {
        Map<String, String> variables = new TreeMap<>();
        try {
            for (String variable : new String(Files.readAllBytes(file), UTF_8).split("\0", -1)) {
                String[] parts = variable.split("=", 2);
                if (parts.length == 2) {
                    variables.put(parts[0], parts[1]);
                }
            }
        } catch (IOException absent) {
            // The next agent writes the file.
        }
        return variables;
    }
}
