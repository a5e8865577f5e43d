package dev.reeve.cli;

import dev.reeve.api.LocalHost;
import dev.reeve.api.ProblemRecord;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.Manifest;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ResolvedForm;
import dev.reeve.manifest.text.Problem;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "check",
        description = {
            "Validate the manifest, and print it with everything resolved.",
            "Needs no agent, and changes nothing."
        },
        footer = """

                Examples:
                  reeve check
                  reeve check -q -f base.yaml -f prod.yaml""")
final class CheckCommand extends Verb {
    @Mixin
    ProjectOptions.WithShortFile project = new ProjectOptions.WithShortFile();

    @Parameters(paramLabel = "SERVICE", description = "Print only these, and what they depend on.")
    List<String> services = new ArrayList<>();

    @Option(
            names = {"-q", "--quiet"},
            order = 1,
            description = "Print only mistakes and warnings.")
    boolean quiet;

    @Option(names = "--json", order = 2, description = "Print JSON, with the mistakes and warnings in it.")
    boolean json;

    @Override
    Needs needs() {
        return Needs.NOTHING;
    }

    @Override
    int run(Context context) {
        Console console = context.console();
        Project loaded;
        try {
            loaded = new Manifest(project.request(context.caller()), new LocalHost()).project(services);
        } catch (InvalidManifestException invalid) {
            if (json) {
                console.json(report(false, invalid.problems(), Map.of()));
            }
            throw invalid;
        }
        console.problems(loaded.warnings());
        if (json) {
            console.json(report(true, loaded.warnings(), quiet ? Map.of() : ResolvedForm.of(loaded)));
        } else if (!quiet) {
            console.result(ManifestYaml.write(ResolvedForm.of(loaded)).stripTrailing());
        }
        return 0;
    }

    private static Map<String, Object> report(boolean valid, List<Problem> problems, Map<String, Object> resolved) {
        Map<String, Object> report = new LinkedHashMap<>();
        report.put("valid", valid);
        report.put("problems", ProblemRecord.of(problems));
        report.putAll(resolved);
        return report;
    }
}
