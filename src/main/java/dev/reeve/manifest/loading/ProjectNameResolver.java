package dev.reeve.manifest.loading;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.ProjectName;
import dev.reeve.manifest.sources.ManifestSources;
import dev.reeve.manifest.text.Problems;
import dev.reeve.manifest.text.YamlField;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Chooses a project's name: from the command line, a variable, the manifest or its directory, in that order. */
final class ProjectNameResolver {
    private ProjectNameResolver() {}

    /** Returns the empty string after reporting an error. */
    static String resolve(
            ManifestOptions request, ManifestSources sources, List<YamlNode.Mapping> documents, Problems problems) {
        Optional<String> given = Optional.ofNullable(request.project())
                .or(() -> sources.variable(ProjectName.VARIABLE).filter(name -> !name.isEmpty()));
        if (given.isPresent()) {
            try {
                return ProjectName.check(given.get());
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
                    return field.as(text -> ProjectName.check(
                                    ProjectName.normalize(text).isEmpty() ? text : ProjectName.normalize(text)))
                            .orElse("");
                }
            }
        }
        String name = ProjectName.normalize(Objects.toString(sources.directory().getFileName(), ""));
        if (name.isEmpty()) {
            problems.error("No project name can be made from the directory " + sources.directory()
                    + ". Add 'name:' to the manifest, or use --project.");
        }
        return name;
    }
}
