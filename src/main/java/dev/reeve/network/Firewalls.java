package dev.reeve.network;

import dev.reeve.json.Json;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** Looks for rules of other tools that would keep packets from Reeve's interfaces. */
public final class Firewalls {
    private Firewalls() {}

    /** Each chain at these hooks, given as a pattern, that drops packets unless told otherwise. No table can overrule another's drop. */
    public static List<String> dropping(Realm realm, String hooks) throws IOException, InterruptedException {
        List<String> found = new ArrayList<>();
        for (JsonNode entry : Json.read(
                        realm.plainly("nft", "--json", "list", "chains").run(), JsonNode.class)
                .path("nftables")) {
            JsonNode chain = entry.path("chain");
            if (chain.path("hook").asString("").matches(hooks)
                    && chain.path("policy").asString("").equals("drop")
                    && chain.path("family").asString("").matches("ip|inet")) {
                found.add("chain " + chain.path("name").asString("") + " of table "
                        + chain.path("family").asString("") + " "
                        + chain.path("table").asString(""));
            }
        }
        // Asking about a table that is not there would load its module.
        Path legacy = Path.of("/proc/self/net/ip_tables_names");
        if (Files.isReadable(legacy)
                && Files.readAllLines(legacy).contains("filter")
                && realm.tools().find("iptables-legacy").isPresent()
                && realm.plainly("iptables-legacy", "--list-rules", "FORWARD")
                        .run()
                        .contains("-P FORWARD DROP")) {
            found.add("chain FORWARD of iptables-legacy");
        }
        return found;
    }
}
