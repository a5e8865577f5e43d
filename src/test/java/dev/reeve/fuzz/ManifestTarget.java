package dev.reeve.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.json.Json;
import dev.reeve.docs.Page;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.InvalidManifestException;
import dev.reeve.manifest.keys.TopLevelKeys;
import java.util.ArrayList;
import java.util.List;

/** Fuzzes one of a project's files. The result must be a complete project, or errors that can be printed. */
record ManifestTarget(String file) implements Target {
    private static final String MANIFEST = "services:\n  web: {command: 'serve ${A:-b}', env_file: .env}\n";
    private static final String ENV = "export A=\"b\\n${C:-d}\" # e\nF='g'\nH: i $A\r\n";

    @Override
    public List<byte[]> seeds() {
        if (file.equals(".env")) {
            return List.of(Target.bytes(ENV));
        }
        List<byte[]> seeds = new ArrayList<>(List.of(Target.bytes(MANIFEST)));
        Page.all().forEach(page -> page.manifests().forEach(manifest -> seeds.add(manifest.getBytes(UTF_8))));
        return seeds;
    }

    @Override
    public void check(byte[] input) {
        try {
            Json.write(TopLevelKeys.print(FakeHost.withManifest(MANIFEST)
                    .file(".env", Target.bytes(ENV))
                    .file(file, input)
                    .load()));
        } catch (InvalidManifestException invalid) {
            assertThat(invalid.problems())
                    .anyMatch(problem -> problem.toString().contains("error: "));
        } catch (InvalidValueException invalid) {
            assertThat(invalid.getMessage()).isNotBlank();
        }
    }
}
