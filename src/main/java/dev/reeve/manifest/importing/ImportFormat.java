package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The file formats that can be imported. */
public enum ImportFormat {
    PROCFILE("Procfile", "Procfile.dev"),
    SUPERVISORD("supervisord.conf", "etc/supervisord.conf"),
    PROCESS_COMPOSE("process-compose.yml", "process-compose.yaml", "compose.yml", "compose.yaml");

    private static final Pattern SECTION =
            Pattern.compile("(?m)^[ \\t]*+\\[(supervisord|include|(fcgi-)?program:.+|group:.+|eventlistener:.+)]");
    private static final Pattern PROCESSES = Pattern.compile("(?m)^ *+[\"']?processes[\"']? *+:");

    private final String defaultNames;

    ImportFormat(String... defaultNames) {
        this.defaultNames = String.join(" ", defaultNames);
    }

    /** Throws {@link InvalidValueException}. */
    public static ImportFormat parse(String text) {
        List<String> names = Stream.of(values()).map(ImportFormat::toString).toList();
        return values()[names.indexOf(Values.keyword(text, names))];
    }

    /** Returns the relative paths that the format's tool searches. */
    List<String> defaultNames() {
        return List.of(defaultNames.split(" ", -1));
    }

    /** Detects the format from the file's name, or else from its content. */
    static Optional<ImportFormat> of(Path file, String text) {
        String name = Values.normalize(String.valueOf(file.getFileName()));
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
