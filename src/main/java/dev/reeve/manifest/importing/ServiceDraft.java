package dev.reeve.manifest.importing;

import dev.reeve.base.value.Durations;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.Dependency;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One service of the manifest under construction. All of its text is {@link InterpolatedText}. */
final class ServiceDraft {
    /** In the order in which they are written. */
    enum ServiceKey {
        EXTENDS,
        RUNTIME,
        COMMAND,
        SHELL,
        WORKING_DIR,
        USER,
        ENV_FILE,
        ENVIRONMENT,
        TTY,
        STDIN_OPEN,
        ULIMITS,
        SCALE,
        PROFILES,
        DEPENDS_ON,
        HEALTHCHECK,
        RESTART,
        RERUN,
        BACKOFF,
        STOP_SIGNAL,
        STOP_AS_GROUP,
        STOP_GRACE_PERIOD,
        LOGGING
    }

    static final String MANUAL = "It has the profile 'manual': `reeve up` starts it only when you name it.";

    /** Reeve or the shell sets these. */
    private static final Pattern PROVIDED =
            Pattern.compile("PATH|HOME|USER|LOGNAME|LANG|TZ|(OLD)?PWD|PPID|E?UID|IFS|RANDOM"
                    + "|SECONDS|LINENO|HOSTNAME|OPT(ARG|IND)|REPLY|PIPESTATUS|BASH.*|REEVE_.*");

    private final Map<ServiceKey, Object> keys = new EnumMap<>(ServiceKey.class);
    private final Map<String, Optional<String>> environment = new LinkedHashMap<>();
    private final Map<String, Map<String, Object>> dependencies = new LinkedHashMap<>();
    private final List<String> scripts = new ArrayList<>();
    private String name;
    private String comment = "";
    private @Nullable ServiceDraft original;

    ServiceDraft(String name) {
        this.name = name;
    }

    static String names(List<ServiceDraft> services) {
        return Values.listAbbreviated(services.stream().map(ServiceDraft::name).toList());
    }

    /** Builds an ordered map from alternating keys and values. */
    static Map<String, Object> mapping(Object... keysAndValues) {
        Map<String, Object> mapping = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            mapping.put(keysAndValues[i].toString(), keysAndValues[i + 1]);
        }
        return mapping;
    }

    static String seconds(int count) {
        return Durations.format(Duration.ofSeconds(count));
    }

    String name() {
        return name;
    }

    void rename(String allowed) {
        name = allowed;
    }

    String comment() {
        return comment;
    }

    void describe(String text) {
        comment = text;
    }

    /** Returns the first copy of the same process. */
    Optional<ServiceDraft> original() {
        return Optional.ofNullable(original);
    }

    void copies(ServiceDraft first) {
        original = first;
    }

    /** The value is text, a number, a boolean, or a list or a mapping of those. */
    void set(ServiceKey key, Object value) {
        keys.put(key, value);
    }

    boolean has(ServiceKey key) {
        return keys.containsKey(key);
    }

    boolean restartsAlways() {
        return "always".equals(keys.get(ServiceKey.RESTART));
    }

    /** Sets Reeve's defaults explicitly, for a file in which Compose's defaults would apply. */
    void setDefaultsExplicitly() {
        set(ServiceKey.RUNTIME, "process");
        keys.putIfAbsent(ServiceKey.RESTART, "on-failure");
        if (!restartsAlways()) {
            set(ServiceKey.RERUN, "boot");
        }
    }

    void workIn(String directory) {
        if (!directory.equals(".")) {
            set(ServiceKey.WORKING_DIR, directory);
        }
    }

    void stopWithin(int seconds) {
        set(ServiceKey.STOP_GRACE_PERIOD, seconds(seconds));
    }

    void startOnlyByName() {
        set(ServiceKey.PROFILES, List.of("manual"));
    }

    void define(String variable, String value) {
        environment.put(variable, Optional.of(value));
    }

    void undefine(String variable) {
        environment.remove(variable);
    }

    /** Passes a variable through from the environment of {@code reeve up}. */
    void inherit(String variable) {
        environment.putIfAbsent(variable, Optional.empty());
    }

    /** Records text that a shell may expand. */
    void addScript(String script) {
        scripts.add(script);
    }

    /** Sets one of the variables that the other manager gave every process, if a command reads it. */
    void defineIfRead(String variable, String value) {
        if (variablesRead().contains(variable)) {
            environment.putIfAbsent(variable, Optional.of(InterpolatedText.literal(value)));
        }
    }

    /** Inherits the variables that the commands name. The other managers pass on their whole environment. */
    void inheritWhatIsRead(Set<String> fromFiles) {
        variablesRead().stream()
                .filter(variable -> !fromFiles.contains(variable)
                        && !PROVIDED.matcher(variable).matches())
                .forEach(this::inherit);
    }

    private List<String> variablesRead() {
        return scripts.stream()
                .flatMap(script -> InterpolatedText.shellVariables(script).stream())
                .toList();
    }

    void dependOn(ServiceDraft other, Dependency.Condition condition, boolean required) {
        Map<String, Object> options = mapping("condition", Values.name(condition));
        if (!required) {
            options.put("required", false);
        }
        dependencies.put(other.name, options);
    }

    Map<ServiceKey, Object> keys() {
        Map<ServiceKey, Object> all = new EnumMap<>(keys);
        if (!environment.isEmpty()) {
            all.put(ServiceKey.ENVIRONMENT, environment);
        }
        if (!dependencies.isEmpty()) {
            all.put(ServiceKey.DEPENDS_ON, dependencies);
        }
        return all;
    }
}
