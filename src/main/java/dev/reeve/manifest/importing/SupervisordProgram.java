package dev.reeve.manifest.importing;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.reeve.base.value.ShellWords;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.importing.ServiceDraft.ServiceKey;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads one {@code [program:NAME]}. */
record SupervisordProgram(
        ManifestDraft draft,
        SourceSection keys,
        Shared shared,
        Function<SupervisordExpansion, SourceSection.Expansion> expansion) {
    static final String LOGS = "Reeve keeps the output in its own files. Read it with `reeve logs`.";

    private static final String DEFAULT_UMASK = "022";
    private static final int MAX_NUMBER = 1_000_000;
    private static final Map<String, String> LEFT_OUT = Map.of(
            "stdout_logfile stderr_logfile stdout_syslog stderr_syslog",
            LOGS,
            "stdout_capture_maxbytes stderr_capture_maxbytes stdout_events_enabled stderr_events_enabled",
            "Reeve does not create events from a service's output.",
            "serverurl",
            "Reeve does not serve supervisord's API.");

    /** The settings of {@code [supervisord]} that apply to every program. */
    record Shared(
            Path directory,
            Map<String, String> environment,
            SupervisordExpansion names,
            @Nullable String user,
            @Nullable String umask,
            @Nullable Integer openFiles) {}

    List<ServiceDraft> copies(SupervisordExpansion names) {
        int count = keys.number("numprocs", 0, ManifestDraft.MAX_COPIES).orElse(1);
        int first = keys.number("numprocs_start", 0, MAX_NUMBER).orElse(0);
        List<ServiceDraft> copies = IntStream.range(first, first + Math.max(count, 1))
                .mapToObj(number -> copy(
                        names.with("process_num", Integer.toString(number)).with("numprocs", Integer.toString(count))))
                .toList();
        if (count == 0) {
            copies.getFirst().set(ServiceKey.SCALE, 0);
        }
        Map<ServiceKey, Object> firstKeys = copies.getFirst().keys();
        if (copies.stream().allMatch(copy -> copy.keys().equals(firstKeys))
                && (count > 1 || !copies.getFirst().name().equals(names.expand("%(program_name)s")))) {
            keys.leftOut("process_name", "The service has the program's name, and its replicas count from 1.");
        }
        keys.leftOut(LEFT_OUT);
        return copies;
    }

    private ServiceDraft copy(SupervisordExpansion numbered) {
        Map<String, String> own = keys.expandedBy(expansion.apply(numbered))
                .parsed("environment", Shlex::assignments)
                .orElse(Map.of());
        SourceSection copy = keys.expandedBy(expansion.apply(numbered.withVariables(own)));
        ServiceDraft service =
                new ServiceDraft(copy.value("process_name", text -> text).orElse(numbered.expand("%(program_name)s")));
        shared.environment().forEach(service::define);
        own.forEach(service::define);
        if (!copy.has("command")) {
            copy.error("command", "This is missing. Every program needs one.");
        }
        copy.parsed("command", Shlex::checked).ifPresent(text -> command(service, text));
        service.set(ServiceKey.STDIN_OPEN, true); // supervisord gives each program a pipe, and keeps it open
        service.workIn(draft.path(shared.directory(), copy.text("directory").orElse(".")));
        Optional.ofNullable(copy.text("user").orElse(shared.user())).ifPresent(user -> {
            service.set(ServiceKey.USER, user);
            copy.changed("user", "Reeve also sets HOME, USER and LOGNAME for it. Another user needs a root agent.");
        });
        Optional.ofNullable(shared.openFiles())
                .ifPresent(files -> service.set(ServiceKey.ULIMITS, Map.of("nofile", files)));
        if (!copy.value("autostart", SupervisordProgram::bool).orElse(true)) {
            service.startOnlyByName();
            copy.changed("autostart", ServiceDraft.MANUAL);
        }
        new SupervisordPolicy(copy, service).read();
        service.defineIfRead("SUPERVISOR_ENABLED", "1");
        service.defineIfRead("SUPERVISOR_PROCESS_NAME", service.name());
        service.defineIfRead("SUPERVISOR_GROUP_NAME", numbered.expand("%(group_name)s"));
        service.inheritWhatIsRead(Set.of());
        return service;
    }

    /**
     * Sets the command as a list, since supervisord uses no shell, unless one is needed to set the umask. A command
     * with variables stays a string, because both supervisord and Reeve expand them before splitting.
     */
    private void command(ServiceDraft service, String text) {
        List<String> arguments = Shlex.words(text);
        String umask = keys.value("umask", SupervisordProgram::umask)
                .orElse(requireNonNullElse(shared.umask(), DEFAULT_UMASK));
        String prelude = umask.equals(DEFAULT_UMASK) ? "" : "umask " + umask + "; exec ";
        List<String> variables = InterpolatedText.variables(text);
        arguments.forEach(service::addScript);
        if (variables.isEmpty()) {
            String script = prelude + arguments.stream().map(ShellWords::quote).collect(joining(" "));
            service.set(ServiceKey.COMMAND, prelude.isEmpty() ? arguments : script);
            return;
        }
        variables.forEach(service::inherit);
        service.set(ServiceKey.COMMAND, (prelude.isEmpty() ? "" : "/bin/sh -c '" + prelude + "\"$$@\"' sh ") + text);
        service.set(ServiceKey.SHELL, false);
        if (draft.resolve(text).isBlank()) {
            draft.assumeSet(variables.getFirst());
            keys.changed(
                    "command",
                    "It comes from " + variables.getFirst() + ", which is not set here. Set it before `reeve up`.");
        }
    }

    static boolean bool(String text) {
        return text.equals("1") || (!text.equals("0") && Values.bool(text));
    }

    static String umask(String text) {
        Values.matching(text, "(0o|0*)[0-7]{1,3}", "is not a umask in octal, like 022.");
        String digits = "00" + text.replace("o", "");
        return digits.substring(digits.length() - 3);
    }
}
