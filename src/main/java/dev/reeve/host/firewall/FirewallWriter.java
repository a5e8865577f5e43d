package dev.reeve.host.firewall;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.concurrent.BackgroundTasks;
import dev.reeve.host.nftables.NetworkNamespace;
import dev.reeve.host.tool.HelperProcesses;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Adds rules for {@link AllowedTraffic} to the host's firewalls, and removes this owner's others. Not thread-safe. */
final class FirewallWriter {
    private final NetworkNamespace host;
    private final String owner;
    private final PersistentRules persistentRules;
    private final OwnedInputCopies ownedCopies;
    private final Map<String, OwnedInputCopies.Copy> copies = new HashMap<>();

    /** What was last written and how it was then listed, by tool or table. Tools reformat the rules they are given. */
    private final Map<String, List<Object>> written = new HashMap<>();

    private HostRules rules = HostRules.NONE;

    FirewallWriter(NetworkNamespace host, String owner, String linkPrefix, HelperProcesses helpers) {
        this.ownedCopies = new OwnedInputCopies(host, helpers, owner);
        this.host = host;
        this.owner = owner;
        this.persistentRules = new PersistentRules(host, linkPrefix);
    }

    /** Returns the rules as of the end of the last pass, even if it failed. */
    HostRules rules() {
        return rules;
    }

    /** Runs every step even if one fails. firewalld's rules are copied before the zone change that the copy limits. */
    void apply(HostRules found, AllowedTraffic traffic) throws IOException, InterruptedException {
        rules = found;
        List<BackgroundTasks.Step> steps = new ArrayList<>();
        steps.add(() -> reconcileCopies(traffic));
        steps.add(() -> rereadIf(persistentRules.reconcileUfw(rules, traffic.links())));
        steps.add(() -> rereadIf(persistentRules.reconcileFirewalld(rules, traffic.links())));
        found.iptables().forEach(filter -> steps.add(() -> reconcileChains(filter.tool(), traffic)));
        BackgroundTasks.runAllInOrder(steps);
    }

    private void reconcileChains(String tool, AllowedTraffic traffic) throws IOException, InterruptedException {
        IptablesChains chains = chainsIn(tool, traffic);
        if (chains.isEmpty()
                ? !chains.present().isEmpty()
                : !List.of(chains.wanted(), chains.present()).equals(written.get(tool))) {
            written.remove(tool);
            host.tool(tool + "-restore", "--wait=5", "--noflush").run(chains.script());
            rereadIf(true);
            List<Object> present = chainsIn(tool, traffic).present();
            // Another tool may have flushed them since the write.
            written.put(tool, present.isEmpty() ? List.of() : List.of(chains.wanted(), present));
        }
    }

    private IptablesChains chainsIn(String tool, AllowedTraffic traffic) throws IOException {
        IptablesFilter filter = rules.iptables().stream()
                .filter(each -> each.tool().equals(tool))
                .findFirst()
                .orElse(IptablesFilter.parse(tool, ""));
        return new IptablesChains(filter, owner, traffic, rules.links(), persistentRules.canUseUfw(rules));
    }

    private void reconcileCopies(AllowedTraffic traffic) throws IOException, InterruptedException {
        String bridges = traffic.bridges();
        Map<String, NftTable> sources = new LinkedHashMap<>();
        for (NftTable table : rules.nft()) {
            if (bridges != null && table.needsInputCopy(rules.links())) {
                sources.put(NftInputCopy.nameOf(table.name(), owner), table);
            }
        }
        List<BackgroundTasks.Step> steps = new ArrayList<>();
        for (NftTable table : rules.nft()) {
            if (table.name().contains(" " + owner + "-") && !sources.containsKey(table.name())) {
                written.remove(table.name());
                steps.add(() -> runNft(NftInputCopy.removal(table.name())));
            }
        }
        sources.forEach((name, source) -> steps.add(() -> reconcileCopy(name, source, requireNonNull(bridges))));
        copies.keySet().retainAll(sources.keySet());
        steps.add(() -> ownedCopies.reconcile(copies.values()));
        BackgroundTasks.runAllInOrder(steps);
    }

    /** Falls back to a simpler copy, because without one every published port would be open. */
    private void reconcileCopy(String name, NftTable source, String bridges) throws IOException, InterruptedException {
        try {
            reconcileTable(name, NftInputCopy.script(source, owner, bridges));
        } catch (IOException refused) {
            reconcileTable(name, NftInputCopy.plainScript(source, owner, bridges));
            throw new IOException(
                    "published ports follow only the simple input rules of table " + source.name()
                            + ", since nft refused a copy of all: " + refused.getMessage(),
                    refused);
        }
    }

    private void reconcileTable(String name, String script) throws IOException, InterruptedException {
        if (listed(name).isEmpty() || !List.of(script, listed(name)).equals(written.get(name))) {
            runNft(script);
            written.put(name, List.of(script, listed(name)));
            copies.put(name, new OwnedInputCopies.Copy(name.split(" ", 2)[0], script));
        }
    }

    private Optional<FilterTable> listed(String table) {
        return rules.nftTable(table).map(NftTable::toTable);
    }

    private void runNft(String script) throws IOException, InterruptedException {
        host.tool("nft", "--json", "--file", "-").run(script);
        rereadIf(true);
    }

    private void rereadIf(boolean changed) throws IOException, InterruptedException {
        if (changed) {
            rules = HostRules.read(host);
        }
    }
}
