package dev.reeve.firewall;

import static java.util.Objects.requireNonNull;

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
    private final InputCopyKeeper keeper;
    private final Map<String, InputCopyKeeper.Copy> copies = new HashMap<>();

    /** By tool or table, what was last written and how the tool then listed it. Tools do not list rules as they were given. */
    private final Map<String, List<Object>> written = new HashMap<>();

    private HostRules rules = HostRules.NONE;

    FirewallWriter(Realm realm, String owner, String linkPrefix, InputCopyKeeper keeper) {
        this.keeper = keeper;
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
        Map<String, NftTable> sources = new LinkedHashMap<>();
        for (NftTable table : rules.nft()) {
            if (bridges != null && table.needsInputCopy(rules.links())) {
                sources.put(NftInputCopy.nameOf(table.name(), owner), table);
            }
        }
        List<Tasks.Step> steps = new ArrayList<>();
        for (NftTable table : rules.nft()) {
            if (table.name().contains(" " + owner + "-") && !sources.containsKey(table.name())) {
                written.remove(table.name());
                steps.add(() -> runNft(NftInputCopy.removal(table.name())));
            }
        }
        sources.forEach((name, source) -> steps.add(() -> keepCopy(name, source, requireNonNull(bridges))));
        copies.keySet().retainAll(sources.keySet());
        steps.add(() -> keeper.keep(copies.values()));
        Tasks.inTurn(steps);
    }

    /** Without any copy, every published port would be open. */
    private void keepCopy(String name, NftTable source, String bridges) throws IOException, InterruptedException {
        try {
            keepTable(name, NftInputCopy.script(source, owner, bridges));
        } catch (IOException refused) {
            keepTable(name, NftInputCopy.plainScript(source, owner, bridges));
            throw new IOException(
                    "published ports follow only the simple input rules of table " + source.name()
                            + ", since nft refused a copy of all: " + refused.getMessage(),
                    refused);
        }
    }

    private void keepTable(String name, String script) throws IOException, InterruptedException {
        if (listed(name).isEmpty() || !List.of(script, listed(name)).equals(written.get(name))) {
            runNft(script);
            written.put(name, List.of(script, listed(name)));
            copies.put(name, new InputCopyKeeper.Copy(name.split(" ", 2)[0], script));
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
