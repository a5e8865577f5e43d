package dev.reeve.host.firewall;

import dev.reeve.base.json.Json;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Makes the rules that filter published ports survive a flush of nftables. */
public interface InputCopyOwner {
    /** For traffic that has no published ports. */
    InputCopyOwner NONE = _ -> {};

    /** A table made by {@link NftInputCopy}. It stays JSON, because nft cannot read all of its text listings back. */
    record Copy(String family, String script) {
        /** Returns an {@code nft --json} line that copies it into a table, and adds the empty chain {@code mark}. */
        public String copyCommand(String table, String mark) {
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

    /** Keeps these copies, and removes any others. */
    void reconcile(Collection<Copy> copies) throws IOException, InterruptedException;
}
