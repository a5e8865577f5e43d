package dev.reeve.firewall;

import dev.reeve.linux.Tasks;
import dev.reeve.realm.Realm;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Makes the host's firewalls let some {@link Traffic} through, and nothing else of this owner's. One thread calls at a time. */
final class FirewallWriter {
    private final Realm realm;
    private final String owner;
    private final StoredRules stored;

    /** By tool or table, what was last written and how the tool then listed it. Tools do not list rules as they were given. */
    private final Map<String, List<Object>> written = new HashMap<>();

    private HostRules rules = HostRules.NONE;

    FirewallWriter(Realm realm, String owner, String linkPrefix) {
        this.realm = realm;
        this.owner = owner;
        this.stored = new StoredRules(realm, linkPrefix);
    }

    /** As of the end of the last pass, even one that failed. */
    HostRules rules() {
        return rules;
    }

    /** A step that fails does not keep the others back. The copy of firewalld's rules comes before the zone that it limits. */
    void apply(HostRules found, Traffic traffic) throws IOException, InterruptedException {
        rules = found;
        List<Tasks.Step> steps = new ArrayList<>();
        steps.add(() -> keepCopies(traffic));
        steps.add(() -> rereadIf(stored.keepUfw(rules, traffic.links())));
        steps.add(() -> rereadIf(stored.keepFirewalld(rules, traffic.links())));
        found.iptables().forEach(filter -> steps.add(() -> keepChains(filter.tool(), traffic)));
        Tasks.inTurn(steps);
    }

    private void keepChains(String tool, Traffic traffic) throws IOException, InterruptedException {
        IptablesChains chains = chainsIn(tool, traffic);
        if (chains.isEmpty()
                ? !chains.present().isEmpty()
                : !List.of(chains.wanted(), chains.present()).equals(written.get(tool))) {
            written.remove(tool);
            realm.plainly(tool + "-restore", "--wait=5", "--noflush").run(chains.script());
            rereadIf(true);
            List<Object> present = chainsIn(tool, traffic).present();
            // They may have been flushed in between.
            written.put(tool, present.isEmpty() ? List.of() : List.of(chains.wanted(), present));
        }
    }

    private IptablesChains chainsIn(String tool, Traffic traffic) throws IOException {
        IptablesFilter filter = rules.iptables().stream()
                .filter(each -> each.tool().equals(tool))
                .findFirst()
                .orElse(IptablesFilter.parse(tool, ""));
        return new IptablesChains(filter, owner, traffic, rules.links(), stored.canUseUfw(rules));
    }

    private void keepCopies(Traffic traffic) throws IOException, InterruptedException {
        String bridges = traffic.bridges();
        Map<String, String> scripts = new LinkedHashMap<>();
        for (NftTable table : rules.nft()) {
            if (bridges != null && table.needsInputCopy(rules.links())) {
                scripts.put(NftInputCopy.nameOf(table.name(), owner), NftInputCopy.script(table, owner, bridges));
            }
        }
        for (NftTable table : rules.nft()) {
            if (table.name().contains(" " + owner + "-") && !scripts.containsKey(table.name())) {
                written.remove(table.name());
                runNft(NftInputCopy.removal(table.name()));
            }
        }
        for (Map.Entry<String, String> copy : scripts.entrySet()) {
            String name = copy.getKey();
            if (listed(name).isEmpty()
                    || !List.of(copy.getValue(), listed(name)).equals(written.get(name))) {
                written.remove(name);
                runNft(copy.getValue());
                written.put(name, List.of(copy.getValue(), listed(name)));
            }
        }
    }

    private Optional<FilterTable> listed(String table) {
        return rules.nftTable(table).map(NftTable::toTable);
    }

    private void runNft(String script) throws IOException, InterruptedException {
        realm.plainly("nft", "--json", "--file", "-").run(script);
        rereadIf(true);
    }

    private void rereadIf(boolean changed) throws IOException, InterruptedException {
        if (changed) {
            rules = HostRules.read(realm);
        }
    }
}
