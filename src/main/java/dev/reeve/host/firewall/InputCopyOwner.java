package dev.reeve.host.firewall;

import dev.reeve.base.json.Json;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Keeps the rules that judge published ports in force through a flush of nftables. */
public interface InputCopyOwner {
    /** For traffic that has no published ports. */
    InputCopyOwner NONE = _ -> {};

    /** A table that {@link NftInputCopy} made. It stays JSON, since nft does not read all of its own listings back alike. */
    record Copy(String family, String script) {
        /** One line for {@code nft --json} that fills an empty table with the same, and adds the empty chain {@code mark}. */
        public String filling(String table, String mark) {
            List<JsonNode> commands = Json.read(script, JsonNode.class)
                    .path("nftables")
                    .valueStream()
                    .filter(command ->
                            command.has("add") && !command.path("add").has("table"))
                    .toList();
            commands.forEach(
                    command -> command.path("add").forEach(object -> ((ObjectNode) object).put("table", table)));
            Object marking = Map.of("add", Map.of("chain", Map.of("family", family, "table", table, "name", mark)));
            return Json.write(Map.of(
                    "nftables",
                    Stream.concat(commands.stream(), Stream.of(marking)).toList()));
        }
    }

    /** Any other that it keeps is removed. */
    void keep(Collection<Copy> copies) throws IOException, InterruptedException;
}
