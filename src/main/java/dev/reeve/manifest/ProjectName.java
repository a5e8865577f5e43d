package dev.reeve.manifest;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/** A project's name: from the flag, the variable, the last {@code name:} or the directory, in that order. */
public final class ProjectName {
    public static final String VARIABLE = "COMPOSE_PROJECT_NAME";

    private static final int MAX_LENGTH = 63;
    private static final Pattern SYNTAX = Pattern.compile("[a-z0-9][a-z0-9_-]{0,62}");

    private ProjectName() {}

    /** Returns the name, or throws {@link InvalidValueException}. */
    public static String check(String name) {
        if (!SYNTAX.matcher(name).matches()) {
            throw new InvalidValueException(
                    Values.quote(name)
                            + " cannot name a project. Use up to 63 lower-case letters, digits, '-' and '_', with a letter or digit first.");
        }
        return name;
    }

    /** Empty after a mistake. */
    static String of(
            ManifestOptions request, ManifestSources sources, List<YamlNode.Mapping> documents, Problems problems) {
        Optional<String> given = Optional.ofNullable(request.project())
                .or(() -> sources.variable(VARIABLE).filter(name -> !name.isEmpty()));
        if (given.isPresent()) {
            try {
                return check(given.get());
            } catch (InvalidValueException invalid) {
                problems.error(requireNonNull(invalid.getMessage()));
                return "";
            }
        }
        for (YamlNode.Mapping document : documents.reversed()) {
            YamlNode declared = document.get("name");
            if (declared instanceof YamlNode.Scalar) {
                YamlField field = new YamlField("name", sources.interpolate(declared), problems);
                if (!field.text().equals(Optional.of(""))) {
                    return field.as(text -> check(normalize(text).isEmpty() ? text : normalize(text)))
                            .orElse("");
                }
            }
        }
        String name = normalize(Objects.toString(sources.directory().getFileName(), ""));
        if (name.isEmpty()) {
            problems.error("No project name can be made from the directory " + sources.directory()
                    + ". Add 'name:' to the manifest, or use --project.");
        }
        return name;
    }

    /** What is left of a text that may stand in a name; it may be nothing. */
    public static String normalize(String text) {
        String name = Values.fold(text).replaceAll("[^a-z0-9_-]", "").replaceFirst("^[_-]+", "");
        return name.substring(0, Math.min(name.length(), MAX_LENGTH));
    }
}
