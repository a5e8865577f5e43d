package dev.reeve.manifest.importing;

import dev.reeve.manifest.text.EnvFile;
import dev.reeve.manifest.text.Interpolation;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.SourceFile;
import dev.reeve.manifest.text.SourcePosition;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Procfile's env files. Services refer to them, so that secrets stay out of the manifest. foreman supports neither
 * variables nor trailing comments, so each file gets the format that best matches foreman's reading.
 */
final class ForemanEnv {
    private static final Pattern ASSIGNMENT = Pattern.compile("(?s)(\\w+)=(.*)");
    private static final Pattern NAME = Pattern.compile("\\s*+(?:export\\s++)?(\\w++)\\s*+[=:]");

    private final ManifestDraft draft;
    private final List<Object> files = new ArrayList<>();
    private final Map<String, String> values = new HashMap<>();

    ForemanEnv(ManifestDraft draft, Path directory, SourceSection options) {
        this.draft = draft;
        List<String> names = options.value("env", text -> List.of(text.split(",", -1)))
                .orElse(draft.context().host().exists(directory.resolve(".env")) ? List.of(".env") : List.of());
        for (String name : names) {
            draft.read(directory.resolve(name), options.has("env") ? options.position("env") : null)
                    .ifPresent(source -> add(source, draft.path(directory, InterpolatedText.literal(name))));
        }
    }

    void applyTo(ServiceDraft service) {
        if (!files.isEmpty()) {
            service.set(ServiceDraft.ServiceKey.ENV_FILE, files);
        }
    }

    Map<String, String> values() {
        return values;
    }

    Optional<Integer> port() {
        return Optional.ofNullable(values.get("PORT"))
                .map(String::strip)
                .filter(port -> port.matches("\\d{1,5}"))
                .map(Integer::valueOf);
    }

    static Map<String, String> asReeveReads(SourceFile source, boolean raw) {
        return read(source, raw, new Problems());
    }

    private static Map<String, String> read(SourceFile source, boolean raw, Problems problems) {
        return new EnvFile(source, _ -> Optional.empty(), _ -> Optional.empty(), new Interpolation(problems), problems)
                .read(raw ? EnvFile.Format.RAW_WITH_EXPORT : EnvFile.Format.DEFAULT);
    }

    private void add(SourceFile source, String path) {
        Map<String, String> expected = new HashMap<>();
        Map<String, SourcePosition> positions = new LinkedHashMap<>();
        int number = 0;
        for (String line : source.text().split("\n", -1)) {
            number++;
            Matcher assignment = ASSIGNMENT.matcher(line);
            if (assignment.matches()) {
                expected.put(assignment.group(1), unquoted(assignment.group(2)));
            }
            Matcher name = NAME.matcher(line);
            if (name.lookingAt()) {
                positions.put(name.group(1), new SourcePosition(source, number, 1));
            }
        }
        Problems rawProblems = new Problems();
        boolean raw = differing(expected, read(source, true, rawProblems)).size()
                        < differing(expected, asReeveReads(source, false)).size()
                && !rawProblems.hasErrors();
        Map<String, String> read = asReeveReads(source, raw);
        List<String> differing = differing(expected, read);
        positions.forEach((name, position) -> {
            if (differing.contains(name)) {
                String advice = raw ? "Remove its quotes." : "Put it in single quotes.";
                draft.changed(position, name, "Reeve reads this value differently from foreman. " + advice);
            } else if (!expected.containsKey(name) && read.containsKey(name)) {
                draft.changed(position, name, "foreman skips this line, and Reeve sets the variable.");
            }
        });
        files.add(raw ? ServiceDraft.mapping("path", path, "format", "raw") : path);
        values.putAll(read);
    }

    private static List<String> differing(Map<String, String> expected, Map<String, String> read) {
        return expected.keySet().stream()
                .filter(name -> !Objects.equals(expected.get(name), read.get(name)))
                .toList();
    }

    private static String unquoted(String value) {
        if (!value.matches("(?s)'.*'|\".*\"")) {
            return value;
        }
        String inner = value.substring(1, value.length() - 1);
        return value.startsWith("'") ? inner : inner.replace("\\n", "\n").replaceAll("\\\\(.)", "$1");
    }
}
