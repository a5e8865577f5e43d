package dev.reeve.core.ownership;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.planning.Planner;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.ManifestOptions;
import dev.reeve.manifest.Project;
import dev.reeve.manifest.ProjectOutline;
import dev.reeve.manifest.loading.Manifest;
import dev.reeve.manifest.spec.RoutingSpec;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ManifestChangeTest {
    private static final ManifestChange.Scope USUAL = new ManifestChange.Scope(true, false, false);
    private static final String WEB = "services: {web: {command: a}}";

    private final FakeHost host = new FakeHost();

    /** The arguments are pairs of a file and its text. Those whose name begins with '+' are only written. */
    private Project read(String... files) {
        List<String> named = new ArrayList<>();
        for (int i = 0; i < files.length; i += 2) {
            host.file(files[i].replace("+", ""), files[i + 1].getBytes(UTF_8));
            if (!files[i].startsWith("+")) {
                named.add(files[i]);
            }
        }
        return new Manifest(new ManifestOptions(Path.of("/shop"), Map.of(), named, List.of(), "shop", List.of()), host)
                .project(List.of());
    }

    private static List<Goal> goals(Project project) {
        return new Planner("shop", List.of(), List.of())
                .up(project.manifest().toString(), project.services(), _ -> true)
                .goals();
    }

    private static List<String> left(Project before, Project now, ManifestChange.Scope scope) {
        return new ManifestChange(before.outline(), now.outline(), goals(before), scope)
                .orphans().stream()
                        .map(orphan -> orphan.service() + " " + orphan.file())
                        .toList();
    }

    @Test
    void aServiceIsRemovedOnlyIfItsSourceFileIsRead() {
        Project before = read(
                "a.yaml",
                "services: {web: {command: a}, old: {command: a}}",
                "b.yaml",
                "services: {old: {command: b}, extra: {extends: {file: a.yaml, service: web}}}");

        assertThat(left(before, read("a.yaml", WEB), USUAL)).containsExactly("extra /shop/b.yaml");
        assertThat(left(before, read("a.yaml", WEB, "b.yaml", ""), USUAL)).isEmpty();
        assertThat(left(before, read("a.yaml", WEB), new ManifestChange.Scope(true, true, false)))
                .isEmpty();
    }

    @Test
    void anIncludedFileIsASourceOfItsOwn() {
        String including = "include: [db/reeve.yaml]\n" + WEB;
        Project before = read("a.yaml", including, "+db/reeve.yaml", "services: {db: {command: a}}");

        assertThat(left(before, read("a.yaml", WEB), USUAL)).containsExactly("db /shop/db/reeve.yaml");
        assertThat(left(before, read("a.yaml", including, "+db/reeve.yaml", "services: {}"), USUAL))
                .isEmpty();
    }

    @Test
    void filesAreFoundAgainInAnotherDirectoryAndAnOrphanKeepsItsSource() {
        Project before = read(
                "a.yaml",
                "services: {web: {command: a}, old: {command: a}}",
                "b.yaml",
                "services: {extra: {command: a}}");
        ManifestChange moved =
                new ManifestChange(before.outline(), read("/new/a.yaml", WEB).outline(), goals(before), USUAL);
        ProjectOutline stored = moved.outline(RoutingSpec.NONE);

        assertThat(stored.services()).isEqualTo(Map.of("web", "/new/a.yaml", "extra", "/new/b.yaml"));
        assertThat(new ManifestChange(
                                stored,
                                read("/new/a.yaml", WEB, "/new/b.yaml", "").outline(),
                                goals(before),
                                USUAL)
                        .stays("extra"))
                .isFalse();
    }

    @Test
    void leavingOutTheFirstFileIsNoMove() {
        Project before = read("base/reeve.yaml", "services: {db: {command: a}}", "app/reeve.yaml", WEB);

        assertThat(left(before, read("app/reeve.yaml", WEB), new ManifestChange.Scope(true, false, true)))
                .containsExactly("db /shop/base/reeve.yaml");
    }

    @Test
    void aRenamedManifestReplacesTheOldOne() {
        Project before = read("compose.yaml", "services: {web: {image: a}, old: {image: a}}");

        assertThat(left(before, read("reeve.yaml", WEB), new ManifestChange.Scope(true, false, true)))
                .isEmpty();
    }

    @Test
    void aGoalFromBeforeSourcesWereStoredStays() {
        Project before = read("a.yaml", "services: {web: {command: a}, old: {command: a}}");
        ManifestChange change = new ManifestChange(
                Ownership.ownerOf(Optional.empty(), goals(before)).orElseThrow(),
                read("a.yaml", WEB).outline(),
                goals(before),
                USUAL);

        assertThat(change.orphans()).containsExactly(new ManifestChange.Orphan("old", null, null));
        assertThat(change.outline(RoutingSpec.NONE).services()).isEqualTo(Map.of("web", "/shop/a.yaml", "old", ""));
    }

    @Test
    void routesAndGatewaysStayWithTheirFile() {
        String second =
                "services: {proxy: {command: a, gateway: {socks5: 1080}}}\nroutes: {tv: {devices: [192.168.1.5], via: proxy}}";
        Project before = read("a.yaml", WEB, "b.yaml", second);

        assertThat(new ManifestChange(before.outline(), read("a.yaml", WEB).outline(), goals(before), USUAL)
                        .routing(before.routing(), RoutingSpec.NONE))
                .isEqualTo(before.routing());
        assertThat(new ManifestChange(
                                before.outline(),
                                read("a.yaml", WEB, "b.yaml", "").outline(),
                                goals(before),
                                USUAL)
                        .routing(before.routing(), RoutingSpec.NONE))
                .isEqualTo(RoutingSpec.NONE);
    }
}
