package dev.reeve.manifest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.manifest.loading.Manifest;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

/** What {@code -H} sends to another machine. */
class UsedVariablesTest {
    @Test
    void aNameThatIsOnlyMentionedIsNotUsed() {
        FakeHost host = FakeHost.withManifest("""
                        # Set ${COMMENT} first.
                        services:
                          web:
                            command: echo WORD $$ESCAPED
                            environment: {KEY: literal, CHOICE: "${USED:-$BRANCH}"}
                            env_file: web.env
                            secrets: [key]
                          other: {command: serve, secrets: [others]}
                        secrets:
                          key: {file: key.txt}
                          others: {environment: OTHERS}
                        """)
                .file(".env", "LISTED\n")
                .file("web.env", "ASSIGNED=1\nA='$QUOTED'\n")
                .file("key.txt", "CONTENT");

        assertThat(used(host, "USED COMMENT WORD ESCAPED KEY BRANCH OTHERS LISTED ASSIGNED QUOTED CONTENT"))
                .containsExactly("USED");
    }

    @Test
    void everyWayToAskForAVariableCounts() {
        FakeHost host = FakeHost.withManifest("""
                        include: [part/reeve.yaml]
                        services:
                          web:
                            command: echo $PLAIN ${UNSET:-${FALLBACK}} $DERIVED
                            environment: [PASSED]
                            env_file: web.env
                            secrets: [key]
                            depends_on: [db]
                        secrets:
                          key: {environment: SECRET}
                        """)
                .file(".env", "DERIVED=$SOURCE\n")
                .file("web.env", "BARE\nA=${EXPANDED}\n")
                .file("part/reeve.yaml", "services: {db: {command: 'serve $INCLUDED', environment: [NESTED]}}");
        String all = "PLAIN FALLBACK PASSED SECRET SOURCE BARE EXPANDED INCLUDED NESTED";

        assertThat(used(host, all)).containsExactlyInAnyOrder(all.split(" ", -1));
    }

    /** Those of the variables that reading the service {@code web} uses. */
    private static Set<String> used(FakeHost host, String variables) {
        Map<String, String> environment = new HashMap<>();
        List.of(variables.split(" ", -1)).forEach(name -> environment.put(name, "value"));
        Manifest manifest = new Manifest(
                new ManifestOptions(Path.of("/shop"), environment, List.of(), List.of(), null, List.of()), host);
        Project _ = manifest.project(List.of("web"));
        Set<String> used = new TreeSet<>(environment.keySet());
        used.retainAll(manifest.usedVariables());
        return used;
    }
}
