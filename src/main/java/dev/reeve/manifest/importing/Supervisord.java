package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.Spelling;
import dev.reeve.manifest.spec.Dependency;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import dev.reeve.manifest.text.YamlNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Reads a {@code supervisord.conf} and what it includes, or one file of programs. */
final class Supervisord {
    private static final String PROGRAM = "program:";
    private static final String GROUP = "group:";
    private static final int DEFAULT_PRIORITY = 999;
    private static final int DEFAULT_MINFDS = 1024;
    private static final Map<String, String> LEFT_OUT = Map.of(
            "logfile logfile_maxbytes logfile_backups loglevel pidfile silent identifier nocleanup",
            "It configures supervisord itself.",
            "childlogdir strip_ansi",
            SupervisordProgram.LOGS,
            "minprocs",
            "Services have the agent's limits. Set 'ulimits' where they need more.");

    /** Programs start by their group's priority, and then by their own. */
    private record Priority(int ofGroup, int own) {}

    private final ManifestDraft draft;
    private final Path file;
    private final IniFile ini;
    private final SupervisordFiles files;
    private final Map<Priority, List<ServiceDraft>> byPriority =
            new TreeMap<>(Comparator.comparingInt(Priority::ofGroup).thenComparingInt(Priority::own));

    Supervisord(ManifestDraft draft, Path file) {
        this.draft = draft;
        this.file = file;
        this.ini = new IniFile(draft.problems());
        this.files = new SupervisordFiles(draft, file, ini);
    }

    void read(SourceFile source) {
        SourcePosition top = new SourcePosition(source, 1, 1);
        SupervisordExpansion names = new SupervisordExpansion(Map.of(
                "host_node_name", InterpolatedText.literal(draft.context().hostName())));
        files.read(source, names);
        YamlNode.Mapping daemon = ini.section("supervisord").orElse(YamlNode.Mapping.empty(top));
        SupervisordProgram.Shared shared = shared(files.keys("supervisord", daemon, names), names);
        Set<String> grouped = new HashSet<>();
        sections(GROUP).forEach(section -> grouped.addAll(group(section, shared)));
        sections(PROGRAM).stream()
                .filter(section -> !grouped.contains(section))
                .forEach(section ->
                        program(section, section.substring(PROGRAM.length()).strip(), null, shared));
        ini.names().forEach(this::listIfLeftOut);
        order(top);
        draft.changed(top, "environment", ImportResult.ENVIRONMENT);
    }

    private List<String> sections(String kind) {
        return ini.names().stream().filter(name -> name.startsWith(kind)).toList();
    }

    private SupervisordProgram.Shared shared(SourceSection daemon, SupervisordExpansion names) {
        Path directory = requireNonNull(file.getParent());
        boolean detaches = !daemon.value("nodaemon", SupervisordProgram::bool).orElse(false);
        if (!detaches) {
            daemon.leftOut("directory", "With nodaemon, supervisord does not go there either.");
            daemon.leftOut("umask", "With nodaemon, supervisord does not set it either.");
        }
        Optional<Integer> openFiles =
                daemon.number("minfds", 0, Integer.MAX_VALUE).filter(count -> count > DEFAULT_MINFDS);
        openFiles.ifPresent(
                _ -> daemon.changed("minfds", "It is now each service's limit of open files, and not a minimum."));
        Map<String, String> environment =
                daemon.parsed("environment", Shlex::assignments).orElse(Map.of());
        SupervisordProgram.Shared shared = new SupervisordProgram.Shared(
                detaches ? daemon.value("directory", directory::resolve).orElse(directory) : directory,
                environment,
                names.withVariables(environment),
                daemon.text("user").orElse(null),
                detaches ? daemon.value("umask", SupervisordProgram::umask).orElse(null) : null,
                openFiles.orElse(null));
        daemon.leftOut(LEFT_OUT);
        reportUnread("supervisord", daemon);
        return shared;
    }

    /** Returns the sections of its members. */
    private List<String> group(String section, SupervisordProgram.Shared shared) {
        SourceSection group = files.keys(section, ini.section(section).orElseThrow(), shared.names());
        int priority = priority(group);
        List<String> members =
                group.value("programs", text -> List.of(text.strip().split("\\s*,\\s*", -1))).orElse(List.of()).stream()
                        .filter(name -> !name.isEmpty())
                        .map(name -> PROGRAM + name)
                        .toList();
        List<ServiceDraft> services = new ArrayList<>();
        for (String member : members) {
            if (ini.names().contains(member)) {
                services.addAll(
                        program(member, section.substring(GROUP.length()).strip(), priority, shared));
            } else if (!ini.names().contains("fcgi-" + member)) {
                group.error("programs", "There is no [" + member + "]." + Spelling.hint(member, ini.names()));
            }
        }
        group.changed(
                "programs", "Reeve has no groups. Name the services themselves: " + ServiceDraft.names(services) + ".");
        reportUnread(section, group);
        return members;
    }

    private List<ServiceDraft> program(
            String section, String group, @Nullable Integer groupPriority, SupervisordProgram.Shared shared) {
        String name = section.substring(PROGRAM.length()).strip();
        YamlNode.Mapping mapping = ini.section(section).orElseThrow();
        SupervisordExpansion names = shared.names()
                .with("program_name", InterpolatedText.literal(name))
                .with("group_name", InterpolatedText.literal(group));
        SourceSection keys = files.keys(section, mapping, names);
        SupervisordProgram program =
                new SupervisordProgram(draft, keys, shared, more -> files.expansion(section, more));
        List<ServiceDraft> services = draft.add(name, mapping.position(), program.copies(names));
        int priority = priority(keys);
        if (!services.getFirst().has(ServiceDraft.ServiceKey.PROFILES)) {
            Priority rank = new Priority(requireNonNullElse(groupPriority, priority), priority);
            byPriority.computeIfAbsent(rank, _ -> new ArrayList<>()).addAll(services);
        }
        reportUnread(section, keys);
        return services;
    }

    private static int priority(SourceSection keys) {
        return keys.number("priority", Integer.MIN_VALUE, Integer.MAX_VALUE).orElse(DEFAULT_PRIORITY);
    }

    /** supervisord launches programs in order, without waiting for any to be ready or to succeed. */
    private void order(SourcePosition top) {
        if (byPriority.size() > 1) {
            String reason = "It is now depends_on: while you keep a service stopped, those after it cannot start.";
            draft.changed(top, "priority", reason);
        }
        List<ServiceDraft> earlier = List.of();
        for (List<ServiceDraft> tier : byPriority.values()) {
            for (ServiceDraft first : earlier) {
                tier.forEach(service -> service.dependOn(first, Dependency.Condition.SERVICE_STARTED, false));
            }
            earlier = tier;
        }
    }

    /** Only programs report unknown defaults, because a default may be meant for another kind of section. */
    private void reportUnread(String section, SourceSection keys) {
        if (!section.startsWith(PROGRAM)) {
            ini.own(IniFile.DEFAULTS)
                    .ifPresent(defaults -> defaults.entries().keySet().forEach(keys::has));
        }
        keys.reportUnread();
    }

    private void listIfLeftOut(String section) {
        String reason = switch (section.replaceFirst("(?s):.*", ":")) {
            case PROGRAM, GROUP, "supervisord", "include", IniFile.DEFAULTS -> "";
            case "unix_http_server", "inet_http_server", "supervisorctl", "rpcinterface:", "ctlplugin:" ->
                "It is for controlling supervisord. Use `reeve status`, `start`, `stop` and `logs`.";
            case "eventlistener:" ->
                "Reeve does not speak the listeners' protocol. See `reeve events --follow --json`.";
            case "fcgi-program:" -> "Reeve opens no socket for a program. Add a service that listens by itself.";
            default -> "supervisord has no such section.";
        };
        if (!reason.isEmpty()) {
            draft.leftOut(ini.own(section).orElseThrow().position(), "[" + section + "]", reason);
        }
    }
}
