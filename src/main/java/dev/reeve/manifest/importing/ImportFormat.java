package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What can be imported. */
public enum ImportFormat {
    PROCFILE("Procfile", "Procfile.dev"),
    SUPERVISORD("supervisord.conf", "etc/supervisord.conf"),
    PROCESS_COMPOSE("process-compose.yml", "process-compose.yaml", "compose.yml", "compose.yaml");

    private static final Pattern SECTION =
            Pattern.compile("(?m)^[ \\t]*+\\[(supervisord|include|(fcgi-)?program:.+|group:.+|eventlistener:.+)]");
    private static final Pattern PROCESSES = Pattern.compile("(?m)^ *+[\"']?processes[\"']? *+:");

    private final String usualNames;

    ImportFormat(String... usualNames) {
        this.usualNames = String.join(" ", usualNames);
    }

    /** Throws {@link InvalidValueException}. */
    public static ImportFormat parse(String text) {
        List<String> names = Stream.of(values()).map(ImportFormat::toString).toList();
        return values()[names.indexOf(Values.keyword(text, names))];
    }

    /** Where its own tool looks, from the current directory. */
    List<String> usualNames() {
        return List.of(usualNames.split(" ", -1));
    }

    /** By a file's name where that tells, and otherwise by what it holds. */
    static Optional<ImportFormat> of(Path file, String text) {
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
