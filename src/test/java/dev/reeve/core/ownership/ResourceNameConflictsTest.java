package dev.reeve.core.ownership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.error.RefusedException;
import dev.reeve.core.lifecycle.Goal;
import dev.reeve.core.planning.Planner;
import dev.reeve.manifest.FakeHost;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ResourceNameConflictsTest {
    private static List<ServiceSpec> specs(String project, String rest) {
        return FakeHost.withManifest("name: " + project + "\nservices: " + rest)
                .load()
                .services();
    }

    private static List<Goal> goals(String project, String rest) {
        return new Planner(project, List.of(), List.of())
                .up("/shop/reeve.yaml", specs(project, rest), _ -> true)
                .goals();
    }

    /** Returns the refusal for project {@code a}, or an empty string. {@code maker} created every volume. */
    private static String refusal(String rest, Map<String, List<Goal>> running, String maker, boolean foreign) {
        try {
            new ResourceNameConflicts(
                            "a",
                            specs("a", rest),
                            name -> Optional.of(maker).filter(_ -> !maker.isEmpty() && !name.endsWith("_")))
                    .refuse(running.keySet(), project -> running.getOrDefault(project, List.of()), _ -> foreign);
            return "";
        } catch (RefusedException refused) {
            return refused.getMessage();
        }
    }

    @Test
    void aDefaultNameThatAnotherProjectHasIsRefused() {
        Map<String, List<Goal>> running =
                Map.of("a_b", goals("a_b", "{c: {image: x, volumes: [c:/d]}}\nvolumes: {c: }"));

        assertThat(refusal("{web: {image: x, volumes: [b_c:/d]}}\nvolumes: {b_c: }", running, "", false))
                .contains("the volume a_b_c with project a_b");
        assertThat(refusal("{web: {image: x, networks: [b_default]}}\nnetworks: {b_default: }", running, "", false))
                .contains("the network a_b_default with project a_b");
        assertThat(refusal("{b_c: {image: x}}", running, "", false)).contains("anonymous volumes");
        assertThat(refusal("{web: {image: x, volumes: [c:/d]}}\nvolumes: {c: {name: a_b_c}}", running, "a_b", false))
                .isEmpty();
    }

    @Test
    void aProjectKeepsTheNamesThatItCreatedOrAlreadyUses() {
        String rest = "{web: {image: x, volumes: [b_c:/d]}}\nvolumes: {b_c: }";
        List<Goal> other = goals("a_b", "{db: {image: x, volumes: [c:/d]}}\nvolumes: {c: }");

        assertThat(refusal(rest, Map.of("a_b", other), "a", false)).isEmpty();
        assertThat(refusal(rest, Map.of("a_b", other, "a", goals("a", rest)), "a_b", false))
                .isEmpty();
        assertThat(refusal(rest, Map.of(), "blog", false))
                .as("which gave it that name on purpose")
                .isEmpty();
    }

    @Test
    void aFleetsVolumeIsMountedOnItsNodeOnlyAsExternal() {
        String rest = "{web: {image: x, volumes: [c:/d]}}\nvolumes: {c: {name: shop_data";

        assertThat(refusal(rest + "}}", Map.of(), "shop", true)).contains("this node's fleet");
        assertThat(refusal(rest + ", external: true}}", Map.of(), "shop", true)).isEmpty();
    }
}
