package dev.reeve.manifest.importing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ProcfileTest {
    @Test
    void eachProcessGetsItsPortAndWaitsForTheRelease() {
        Sample sample =
                new Sample("Procfile", "# site\r\nweb: serve -p $PORT --db \"$DB_URL\"\r\nrelease: migrate\r\n");

        assertThat(sample.imported().manifest()).isEqualTo("""
                # Imported from Procfile by `reeve import`.
                services:
                  web:
                    command: serve -p $$PORT --db "$$DB_URL"
                    environment:
                      PORT: "5000"
                      DB_URL:
                    stdin_open: true
                    depends_on:
                      release: {condition: service_completed_successfully}

                  release:
                    command: migrate
                    environment:
                      PORT: "5100"
                    restart: "no"
                """);
        assertThat(sample.variable("DB_URL", "pg://a").process("web").environment())
                .containsEntry("DB_URL", "pg://a");
        assertThat(sample.notes()).containsExactly("Procfile:3 changed release");
    }

    @Test
    void foremansOwnVariablesAreReplacedAsText() {
        Sample sample = new Sample("Procfile", "web: node -e 'listen($PORT, \"$x\")'\nworker: $WORKER\nplain: a $URL\n")
                .file(".env", "WORKER=work --queue 'a b'\nURL=pg://a?b&c\n");

        assertThat(sample.arguments("web")).last().isEqualTo("eval \"exec node -e 'listen($PORT, \\\"\\$x\\\")'\"");
        assertThat(sample.arguments("worker")).last().isEqualTo("eval \"$WORKER\"");
        assertThat(sample.arguments("plain")).last().isEqualTo("exec a $URL");
    }

    @Test
    void theNameOfTheManifestChangesNothing() {
        Sample sample = new Sample("Procfile", "web: serve\nrelease: migrate\n");
        List<Object> usual = List.of(sample.service("web"), sample.service("release"));

        assertThat(List.<Object>of(sample.into("compose.yaml").service("web"), sample.service("release")))
                .isEqualTo(usual);
    }

    @Test
    void envFilesAreNamedAndReadAsForemanDoes() {
        Sample sample =
                new Sample("Procfile", "web: serve $KEY\n").file(".env", "PORT=3000\nKEY=pa$word #1\nexport B=2\n");

        assertThat(sample.imported().manifest()).doesNotContain("word");
        assertThat(sample.process("web").environment())
                .containsEntry("KEY", "pa$word #1")
                .containsEntry("PORT", "3000");
        assertThat(sample.notes()).containsExactly(".env:3 changed B");
        assertThat(sample.file(".env", "A='x y'\nB=\"a\\nb\"\nC=$x\n").notes()).containsExactly(".env:3 changed C");
    }

    @Test
    void eachCopyInTheFormationGetsADifferentPort() {
        Sample sample = new Sample("Procfile", "web: serve $PS\nclock: tick\n")
                .file(".foreman", "formation: web=2\nport: 4000\ntimeout: 3\ncolor: true\n");

        assertThat(sample.process("web.2").environment()).isEqualTo(Map.of("PORT", "4001", "PS", "web.2"));
        assertThat(sample.process("web.2").stopGracePeriod()).hasSeconds(3);
        assertThat(sample.imported().manifest()).contains("extends: web.1", "profiles: [manual]");
        assertThat(sample.notes()).contains(".foreman:4 left_out color", "Procfile:2 changed clock");
    }

    @Test
    void namesThatReeveDoesNotAllowAndSkippedLinesAreListed() {
        Sample sample = new Sample("Procfile", "x-ray: a\n-b: b\nb: c\nweb npm start\nno: 'x': y # z\n");

        assertThat(sample.imported().services()).containsExactly("x_ray", "b", "b-2", "no");
        assertThat(sample.arguments("no")).last().isEqualTo("'x': y # z");
        assertThat(sample.notes()).hasSize(4).contains("Procfile:4 left_out 'web npm start'");
    }

    @Test
    void pathsAreRelativeToAManifestInAnotherDirectory() {
        Sample sample = new Sample("a$b/Procfile", "web: serve\n").file("a$b/.env", "A=1\n");

        for (String target : List.of("reeve.yaml", "deploy/reeve.yaml", "/etc/reeve/reeve.yaml")) {
            assertThat(sample.into(target).process("web").workingDir()).isEqualTo("/shop/a$b");
            assertThat(sample.process("web").environment()).containsEntry("A", "1");
        }
    }

    @Test
    void theSourceIsFoundUnlessThereAreSeveralOrNone() {
        Sample sample = new Sample("compose.yaml", "services: {}\n");

        assertThatThrownBy(sample::imported).hasMessageContaining("Reeve runs as it is");
        assertThatThrownBy(() -> ImportResult.find(sample.origin(), null)).hasMessageContaining("There is no Procfile");
        assertThat(ImportResult.find(sample.file("Procfile", "").origin(), null))
                .hasToString("/shop/Procfile");
        sample.file("compose.yaml", "processes: {}\n");
        assertThatThrownBy(() -> ImportResult.find(sample.origin(), null))
                .hasMessageContaining("Procfile, compose.yaml");
        assertThat(ImportResult.find(sample.origin(), ImportFormat.PROCESS_COMPOSE))
                .hasToString("/shop/compose.yaml");
        assertThat(new Sample("Procfile", "").errors())
                .singleElement()
                .asString()
                .contains("nothing that Reeve can run");
    }
}
