package dev.reeve.host.daemon;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.error.ErrorCode;
import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.error.RefusedException;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.SystemdScopes;
import dev.reeve.base.value.Port;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.ServerAddress;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Writes the systemd units of one home from the templates among this package's resources.
 *
 * @param client the program that they run
 * @param environment that of whoever installs them
 * @param system whether they are for the system's manager, and not a user's
 */
public record UnitTemplates(ReeveHome home, Path client, Map<String, String> environment, boolean system) {
    public static final String SWITCH = "REEVE_SYSTEMD";

    /** What each file begins with. One that does not is somebody else's, and is never replaced or removed. */
    static final String MARK = "# Reeve writes this file anew. Make changes with `systemctl edit`.\n";

    private static final Pattern BLANK = Pattern.compile("@([A-Z_]+)@");
    private static final int SUFFIX_DIGITS = 8;

    public static UnitTemplates of(ReeveHome home, BuildDirectory build, Map<String, String> environment)
            throws IOException {
        return new UnitTemplates(home, build.lastingClient(), environment, CurrentProcess.uid() == 0);
    }

    /** Whether systemd may be asked for anything, where it runs. */
    public static boolean areAllowedBy(Map<String, String> environment) {
        try {
            return Values.bool(environment.getOrDefault(SWITCH, "true"));
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(SWITCH + ": " + invalid.getMessage());
        }
    }

    public boolean areUsable() {
        return areAllowedBy(environment) && SystemdScopes.isRunning();
    }

    public String agentService() throws IOException {
        return name("agent") + ".service";
    }

    public String serverService(int port) throws IOException {
        return serverName(port) + ".service";
    }

    public UnitSet agent() throws IOException {
        String service = agentService();
        String shutdown = name("shutdown");
        String killSwitch = name("kill-switch") + ".service";
        Map<String, String> blanks = blanks();
        blanks.put("AGENT", service);
        blanks.put("SHUTDOWN", shutdown + ".service");
        blanks.put("ALSO", system ? "Also=" + killSwitch : "");
        Map<String, String> files = new TreeMap<>();
        files.put(service, fill("agent.service", blanks));
        files.put(shutdown + ".service", fill("shutdown.service", blanks));
        files.put("reeve-.scope.d/" + shutdown + ".conf", fill("scope.conf", blanks));
        if (system) {
            Path blocked = Directories.real(home.state()).resolve("routing/blocked");
            blanks.put("BLOCKED", literal(blocked));
            blanks.put("BLOCKED_WORD", escaped(blocked).replace("$", "$$"));
            files.put(killSwitch, fill("kill-switch.service", blanks));
        }
        return new UnitSet(List.of(service), files, searchPaths(service, shutdown + ".service"));
    }

    /** With a null {@code bind}, it listens on every address, or where an earlier install said. */
    public UnitSet server(int port, @Nullable String bind) throws IOException {
        String service = serverService(port);
        String socket = serverName(port) + ".socket";
        Map<String, String> blanks = blanks();
        blanks.put("PORT", Integer.toString(port));
        blanks.put("SOCKET", socket);
        Map<String, String> choices = searchPaths(service);
        if (bind != null) {
            String address = Port.bracketed(bind) + ":" + port;
            choices.put(socket + ".d/bind.conf", MARK + "[Socket]\nListenStream=\nListenStream=" + address + "\n");
        }
        return new UnitSet(
                List.of(service, socket),
                Map.of(service, fill("server.service", blanks), socket, fill("server.socket", blanks)),
                choices);
    }

    private String serverName(int port) throws IOException {
        return name(port == ServerAddress.USUAL_PORT ? "server" : "server-" + port);
    }

    /** Only the home that a user has without any setting gets the plain names. */
    private String name(String kind) throws IOException {
        boolean usual = !home.settings().containsKey("REEVE_HOME")
                && (system
                        || home.state().equals(Path.of(environment.getOrDefault("HOME", "/"), ".local/state/reeve")));
        return "reeve-" + kind
                + (usual ? "" : "-" + home.hash().substring(home.hash().length() - SUFFIX_DIGITS));
    }

    private Map<String, String> blanks() throws IOException {
        if (client.toString().matches("(?s).*[\"'\\\\].*")) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "systemd runs no program with a quote or a backslash in its path, as " + client
                            + " has. Move Reeve to another directory.");
        }
        Map<String, String> settings = new TreeMap<>(home.settings());
        settings.remove("XDG_RUNTIME_DIR"); // the manager gives its own
        return new HashMap<>(Map.of(
                "CLIENT", literal(client),
                "STATE", escaped(Directories.real(home.state())),
                "SETTINGS", assignments(settings),
                "TARGET", system ? "multi-user.target" : "default.target"));
    }

    /** As a daemon that is started by hand, they find host tools where the caller does. */
    private Map<String, String> searchPaths(String... services) {
        Map<String, String> files = new TreeMap<>();
        String path = environment.getOrDefault("PATH", "");
        for (String service : path.isEmpty() ? List.<String>of() : List.of(services)) {
            files.put(service + ".d/path.conf", MARK + "[Service]\n" + assignments(Map.of("PATH", path)) + "\n");
        }
        return files;
    }

    private static String assignments(Map<String, String> variables) {
        return variables.entrySet().stream()
                .map(variable -> "Environment=\"" + escaped(variable.getKey() + "=" + variable.getValue()) + "\"")
                .collect(joining("\n"));
    }

    /** For between double quotes. */
    private static String escaped(Object value) {
        return literal(value).replace("\\", "\\\\").replace("\"", "\\\"");
    }

    /** For a setting that takes the rest of its line, and expands only specifiers. */
    private static String literal(Object value) {
        String text = value.toString();
        if (text.chars().anyMatch(Character::isISOControl)) {
            throw new RefusedException(
                    ErrorCode.DAEMON_FAILED,
                    "A unit cannot hold " + Values.quote(text) + ", which has a control character.");
        }
        return text.replace("%", "%%");
    }

    /** In one pass, so that no value is taken for a blank. A line that is only an empty blank is left out. */
    private static String fill(String template, Map<String, String> blanks) throws IOException {
        return BundledFiles.read(UnitTemplates.class, template)
                .lines()
                .filter(line -> !"".equals(blanks.get(line.replace("@", ""))))
                .map(line -> BLANK.matcher(line)
                        .replaceAll(blank -> Matcher.quoteReplacement(requireNonNull(blanks.get(blank.group(1))))))
                .collect(joining("\n", MARK, "\n"));
    }
}
