package dev.reeve.importing;

import dev.reeve.manifest.spec.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What can be imported. */
public enum Format {
    PROCFILE("Procfile", "Procfile.dev"),
    SUPERVISORD("supervisord.conf", "etc/supervisord.conf"),
    PROCESS_COMPOSE("process-compose.yml", "process-compose.yaml", "compose.yml", "compose.yaml");

    private static final Pattern SECTION =
            Pattern.compile("(?m)^[ \\t]*+\\[(supervisord|include|(fcgi-)?program:.+|group:.+|eventlistener:.+)]");
    private static final Pattern PROCESSES = Pattern.compile("(?m)^ *+[\"']?processes[\"']? *+:");

    private final String usualNames;

    Format(String... usualNames) {
        this.usualNames = String.join(" ", usualNames);
    }

    /** Throws {@link InvalidValueException}. */
    public static Format parse(String text) {
        List<String> names = Stream.of(values()).map(Format::toString).toList();
        return values()[names.indexOf(Values.keyword(text, names))];
    }

    /** Where its own tool looks, from the current folder. */
    List<String> usualNames() {
        return List.of(usualNames.split(" ", -1));
    }

    /** By a file's name where that tells, and otherwise by what it holds. */
    static Optional<Format> of(Path file, String text) {
        String name = Values.fold(String.valueOf(file.getFileName()));
        if (name.contains("procfile")) {
            return Optional.of(PROCFILE);
        }
        if (name.matches("process-compose.*\\.ya?ml") || PROCESSES.matcher(text).find()) {
            return Optional.of(PROCESS_COMPOSE);
        }
        return name.equals("supervisord.conf") || SECTION.matcher(text).find()
                ? Optional.of(SUPERVISORD)
                : Optional.empty();
    }

    @Override
    public String toString() {
        return Values.name(this).replace('_', '-');
    }
}
