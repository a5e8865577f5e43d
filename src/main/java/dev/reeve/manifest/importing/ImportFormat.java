package dev.reeve.manifest.importing;

import dev.reeve.base.value.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The file formats that can be imported. */
public enum ImportFormat {
    PROCFILE,
    SUPERVISORD,
    PROCESS_COMPOSE;

    private static final Pattern SECTION =
            Pattern.compile("(?m)^[ \\t]*+\\[(supervisord|include|(fcgi-)?program:.+|group:.+|eventlistener:.+)]");
    private static final Pattern PROCESSES = Pattern.compile("(?m)^ *+[\"']?processes[\"']? *+:");

    /** Throws {@link InvalidValueException}. */
    public static ImportFormat parse(String text) {
        List<String> names = Stream.of(values()).map(ImportFormat::toString).toList();
        return values()[names.indexOf(Values.keyword(text, names))];
    }

    /** Returns the relative paths that the format's tool searches. */
    List<String> defaultNames() {
        return switch (this) {
            case PROCFILE -> List.of("Procfile", "Procfile.dev");
            case SUPERVISORD -> List.of("supervisord.conf", "etc/supervisord.conf");
            case PROCESS_COMPOSE ->
                List.of("process-compose.yml", "process-compose.yaml", "compose.yml", "compose.yaml");
        };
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
