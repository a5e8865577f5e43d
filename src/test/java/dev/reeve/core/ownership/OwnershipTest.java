package dev.reeve.core.ownership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.error.RefusedException;
import dev.reeve.manifest.ProjectOutline;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OwnershipTest {
    private static final ProjectOutline PROD = outline("/prod/app/reeve.yaml", "db", "app_data");
    private static final Map<String, ProjectOutline> MANIFESTS = Map.of(
            "own", outline("/prod/app/reeve.yaml", "other"),
            "renamed", outline("/prod/app/compose.yaml", "other"),
            "copy", outline("/new/app/reeve.yaml", "db", "app_data"),
            "noVolume", outline("/toy/app/reeve.yaml", "db"),
            "noService", outline("/toy/app/reeve.yaml", "web", "app_data"));
    private static final Map<String, Ownership.Data> DATA = Map.of(
            "volume", new Ownership.Data(Set.of("db"), Set.of("app_data"), true, true),
            "twoVolumes", new Ownership.Data(Set.of("db"), Set.of("app_data", "app_old"), true, true),
            "logs", new Ownership.Data(Set.of("db"), Set.of(), false, true),
            "none", Ownership.Data.NONE);

    private static ProjectOutline outline(String manifest, String service, String... volumes) {
        return new ProjectOutline(manifest, Set.of(manifest), Map.of(service, manifest), Map.of(), Set.of(volumes));
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            # owner, data,      manifest,  up,    down -v, down -v -p
            there,   volume,     own,       true,  true,  true
            there,   volume,     copy,      false, false, false
            there,   volume,     renamed,   false, false, false
            there,   logs,       noService, false, false, false
            there,   logs,       copy,      true,  false, false
            there,   none,       noService, true,  true,  true
            gone,    volume,     copy,      true,  true,  true
            gone,    twoVolumes, copy,      true,  true,  true
            gone,    volume,     renamed,   true,  false, true
            gone,    volume,     noVolume,  false, false, true
            gone,    volume,     noService, false, false, true
            gone,    logs,       noService, true,  false, true
            unknown, volume,     copy,      true,  true,  true
            unknown, twoVolumes, copy,      true,  false, false
            unknown, volume,     noVolume,  false, false, false
            unknown, volume,     noService, false, false, false
            unknown, logs,       noService, true,  false, false
            """)
    void onlyTheOwnerOrItsSuccessorGetsTheDataOfAProjectThatIsDown(
            String owner, String data, String asking, boolean up, boolean deletes, boolean deletesByName) {
        Ownership ownership = new Ownership(
                "app", owner.equals("unknown") ? null : PROD, owner.equals("there"), false, DATA.get(data));
        ProjectOutline manifest = MANIFESTS.get(asking);

        assertThat(allows(() -> ownership.admit(manifest, false))).as("up").isEqualTo(up);
        assertThat(allows(() -> ownership.permitDeletion(new Requester(manifest, false))))
                .as("down -v")
                .isEqualTo(deletes);
        assertThat(allows(() -> ownership.permitDeletion(new Requester(manifest, true))))
                .as("down -v -p")
                .isEqualTo(deletesByName);
        assertThat(allows(() -> ownership.admit(manifest, true)))
                .as("up --take-over")
                .isTrue();
        assertThat(allows(() -> ownership.permitDeletion(Requester.BY_NAME)))
                .as("with no manifest")
                .isTrue();
    }

    @Test
    void aRunningProjectBelongsToItsOwnerEvenWithoutData() {
        Ownership ownership = new Ownership("app", PROD, true, true, Ownership.Data.NONE);

        assertThat(allows(() -> ownership.admit(MANIFESTS.get("copy"), false))).isFalse();
        assertThat(allows(() -> ownership.permitDeletion(new Requester(MANIFESTS.get("copy"), true))))
                .isFalse();
    }

    private static boolean allows(Runnable request) {
        try {
            request.run();
            return true;
        } catch (RefusedException refused) {
            return false;
        }
    }
}
