package dev.reeve.host.firewall;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.base.json.Json;
import java.util.List;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class NftInputCopyTest {
    private static String script(String rule) {
        String chain =
                "{\"chain\": {\"name\": \"in\", \"type\": \"filter\", \"hook\": \"input\", \"policy\": \"drop\"}}";
        List<JsonNode> entries = List.of(Json.read(chain, JsonNode.class), Json.read(rule, JsonNode.class));
        return NftInputCopy.script(new NftTable("inet filter", entries), "reeve-abc", "rvabcb+");
    }

    /** A different text would make the next agent replace the copy and its owner. */
    @Test
    void theScriptDoesNotDependOnTheOrderOfFields() {
        String script = script("""
                {"rule": {"chain": "in", "expr": [{"limit": {"rate": 5, "per": "second"}}, {"accept": null}]}}""");

        assertThat(script)
                .contains("{\"table\":{\"family\":\"inet\",\"name\":", "{\"per\":\"second\",\"rate\":5}")
                .isEqualTo(script("""
                        {"rule": {"expr": [{"limit": {"per": "second", "rate": 5}}, {"accept": null}], "chain": "in"}}"""));
    }
}
