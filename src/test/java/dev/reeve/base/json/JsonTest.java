package dev.reeve.base.json;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class JsonTest {
    /** The copies of firewall rules edit such a tree, and must not change the rules that they came from. */
    @Test
    void theTreeOfATreeIsADeepCopy() {
        JsonNode original = Json.read("{\"rule\":{\"handle\":4}}", JsonNode.class);

        Json.tree(original).path("rule").asObject().remove("handle");

        assertThat(original).hasToString("{\"rule\":{\"handle\":4}}");
    }
}
