package dev.reeve.host.daemon;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.error.InvalidValueException;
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
 * Renders the systemd units of one home from the templates in this package's resources.
 *
 * @param client the program that the units run
 * @param environment the variables of the installing command
 * @param system true for the system manager, false for a user's
 */
public record UnitTemplates(ReeveHome home, Path client, Map<String, String> environment, boolean system) {
    public static final String SWITCH = "REEVE_SYSTEMD";

    /** The header of each generated file. A file without it is never replaced or removed. */
    static final String MARK = "# Reeve writes this file anew. Make changes with `systemctl edit`.\n";

    private static final Pattern PLACEHOLDER = Pattern.compile("@([A-Z_]+)@");
    private static final int SUFFIX_DIGITS = 8;

    public static UnitTemplates of(ReeveHome home, BuildDirectory build, Map<String, String> environment)
            throws IOException {
        return new UnitTemplates(home, build.stableClient(), environment, CurrentProcess.uid() == 0);
    }

    /** Returns false if the environment disables the use of systemd. */
    public static boolean areAllowedBy(Map<String, String> environment) {
        try {
            return Values.bool(environment.getOrDefault(SWITCH, "true"));
        } catch (InvalidValueException invalid) {
            throw new InvalidValueException(SWITCH + ": " + invalid.getMessage());
        }
    }

    public boolean areUsable() {
        return areAllowedBy(environment) && SystemdScopes.isSystemdRunning();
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
        Map<String, String> placeholders = placeholders();
        placeholders.put("AGENT", service);
        placeholders.put("SHUTDOWN", shutdown + ".service");
        placeholders.put("ALSO", system ? "Also=" + killSwitch : "");
        Map<String, String> files = new TreeMap<>();
        files.put(service, render("agent.service", placeholders));
        files.put(shutdown + ".service", render("shutdown.service", placeholders));
        files.put("reeve-.scope.d/" + shutdown + ".conf", render("scope.conf", placeholders));
        if (system) {
            Path blocked = Directories.resolveLinks(home.state()).resolve("routing/blocked");
            placeholders.put("BLOCKED", literal(blocked));
            placeholders.put("BLOCKED_WORD", escaped(blocked).replace("$", "$$"));
            files.put(killSwitch, render("kill-switch.service", placeholders));
        }
        return new UnitSet(List.of(service), files, searchPaths(service, shutdown + ".service"));
    }

    /** Without {@code bind}, the server keeps the address of an earlier install, or else listens on all addresses. */
    public UnitSet server(int port, @Nullable String bind) throws IOException {
        String service = serverService(port);
        String socket = serverName(port) + ".socket";
        Map<String, String> placeholders = placeholders();
        placeholders.put("PORT", Integer.toString(port));
        placeholders.put("SOCKET", socket);
        Map<String, String> choices = searchPaths(service);
        if (bind != null) {
            String address = Port.bracketed(bind) + ":" + port;
            choices.put(socket + ".d/bind.conf", MARK + "[Socket]\nListenStream=\nListenStream=" + address + "\n");
        }
        return new UnitSet(
                List.of(service, socket),
                Map.of(service, render("server.service", placeholders), socket, render("server.socket", placeholders)),
                choices);
    }

    private String serverName(int port) throws IOException {
        return name(port == ServerAddress.DEFAULT_PORT ? "server" : "server-" + port);
    }

    /** Only a user's default home gets plain unit names. Other homes get a hash suffix. */
    private String name(String kind) throws IOException {
        boolean isDefaultHome = !home.settings().containsKey("REEVE_HOME")
                && (system
                        || home.state().equals(Path.of(environment.getOrDefault("HOME", "/"), ".local/state/reeve")));
        return "reeve-" + kind
                + (isDefaultHome ? "" : "-" + home.hash().substring(home.hash().length() - SUFFIX_DIGITS));
    }

    private Map<String, String> placeholders() throws IOException {
        if (client.toString().matches("(?s).*[\"'\\\\].*")) {
            throw DaemonFailure.of("systemd cannot run " + client
                    + ", because its path contains a quote or a backslash. Move Reeve to another directory.");
        }
        Map<String, String> settings = new TreeMap<>(home.settings());
        settings.remove("XDG_RUNTIME_DIR"); // the manager sets this itself
        return new HashMap<>(Map.of(
                "CLIENT", literal(client),
                "STATE", escaped(Directories.resolveLinks(home.state())),
                "SETTINGS", assignments(settings),
                "TARGET", system ? "multi-user.target" : "default.target"));
    }

    /** Returns drop-ins that give the services the caller's {@code PATH}, as a daemon started by hand would have. */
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

    /** Escapes a value for use between double quotes. */
    private static String escaped(Object value) {
        return literal(value).replace("\\", "\\\\").replace("\"", "\\\"");
    }

    /** Escapes a value for a setting that takes the rest of its line and expands only specifiers. */
    private static String literal(Object value) {
        String text = value.toString();
        if (text.chars().anyMatch(Character::isISOControl)) {
            throw DaemonFailure.of("A unit cannot hold " + Values.quote(text) + ", which has a control character.");
        }
        return text.replace("%", "%%");
    }

    /** Substitutes in one pass, so values are not expanded again. Omits a line that is only an empty placeholder. */
    private static String render(String template, Map<String, String> placeholders) throws IOException {
        return BundledFiles.read(UnitTemplates.class, template)
                .lines()
                .filter(line -> !"".equals(placeholders.get(line.replace("@", ""))))
                .map(line -> PLACEHOLDER
                        .matcher(line)
                        .replaceAll(placeholder ->
                                Matcher.quoteReplacement(requireNonNull(placeholders.get(placeholder.group(1))))))
                .collect(joining("\n", MARK, "\n"));
    }
}
