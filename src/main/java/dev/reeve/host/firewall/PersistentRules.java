package dev.reeve.host.firewall;

import dev.reeve.base.linux.Directories;
import dev.reeve.host.nftables.NetworkNamespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Adds Reeve's rules to the configuration of ufw and firewalld, through their commands. That configuration is the only
 * record, so the next pass finds whatever a crash leaves. Rules are added only to a firewall that is active in this
 * network namespace, but are also removed from an inactive one.
 */
record PersistentRules(NetworkNamespace host, String linkPrefix) {
    static final String UFW_DIRECTORY = "/etc/ufw";

    private static final String ZONES = "/etc/firewalld/zones";
    private static final String TRUSTED = "--zone=trusted";
    private static final String TIMEOUT_SECONDS = "60";

    /** Returns true if the {@code ufw} command would edit the active rules. */
    boolean canUseUfw(HostRules rules) throws IOException {
        return rules.hasUfw()
                && host.hasTool("ufw")
                && HostRules.linesOf(UFW_DIRECTORY + "/ufw.conf").stream()
                        .anyMatch(line -> line.matches("(?i)ENABLED=\"?yes.*"));
    }

    /** Returns true if it changed anything. */
    boolean reconcileUfw(HostRules rules, List<String> links) throws IOException, InterruptedException {
        List<String> stored = linksIn(UFW_DIRECTORY + "/user.rules", " in_(%s\\S*) comment=5265657665$"); // "Reeve"
        List<String> surplus = host.hasTool("ufw") ? without(stored, links) : List.of();
        List<String> missing = canUseUfw(rules) ? without(links, stored) : List.of();
        for (String link : surplus) {
            run("ufw", "route", "delete", "allow", "in", "on", link, "from", "0.0.0.0/0");
        }
        for (String link : missing) {
            run("ufw", "route", "allow", "in", "on", link, "from", "0.0.0.0/0", "comment", "Reeve");
        }
        return !surplus.isEmpty() || !missing.isEmpty();
    }

    /**
     * Returns true if it changed anything. It uses the zone {@code trusted}, because a new zone would need a reload,
     * which discards the user's runtime rules. A link that the user has put in another zone stays there.
     */
    boolean reconcileFirewalld(HostRules rules, List<String> links) throws IOException, InterruptedException {
        String entry = "<interface name=\"(%s[^\"]*)\"";
        List<String> surplus = without(linksIn(ZONES + "/trusted.xml", entry), links);
        FilterTable firewalld = rules.firewalld().orElse(null);
        if (firewalld == null) {
            return host.hasTool("firewall-offline-cmd")
                    && edit(List.of("firewall-offline-cmd", TRUSTED), "--remove-interface=", surplus);
        }
        List<String> stored = new ArrayList<>();
        for (Path zone : Files.isDirectory(Path.of(ZONES)) ? Directories.list(Path.of(ZONES)) : List.<Path>of()) {
            stored.addAll(zone.toString().endsWith(".xml") ? linksIn(zone.toString(), entry) : List.of());
        }
        List<String> now = List.of("firewall-cmd", TRUSTED);
        List<String> permanently = List.of("firewall-cmd", "--permanent", TRUSTED);
        boolean changed = edit(permanently, "--add-interface=", without(links, stored));
        changed |= edit(now, "--add-interface=", without(links, activeIn(firewalld, "")));
        changed |= edit(now, "--remove-interface=", without(activeIn(firewalld, "_trusted"), links));
        changed |= edit(permanently, "--remove-interface=", surplus);
        return changed;
    }

    /** Returns this owner's links in the zones whose chain names end with {@code ending}. */
    private List<String> activeIn(FilterTable firewalld, String ending) {
        return firewalld.rules().stream()
                .filter(rule -> !rule.target().isEmpty()
                        && !rule.target().startsWith("reeve-")
                        && rule.target().endsWith(ending))
                .flatMap(rule -> rule.links(PacketField.IN_LINK).stream())
                .filter(link -> link.startsWith(linkPrefix))
                .map(link -> link.replace('*', '+'))
                .distinct()
                .toList();
    }

    private boolean edit(List<String> command, String option, List<String> links)
            throws IOException, InterruptedException {
        if (!links.isEmpty()) {
            run(Stream.concat(command.stream(), links.stream().map(link -> option + link))
                    .toArray(String[]::new));
        }
        return !links.isEmpty();
    }

    /** Runs the tool with a timeout. Both tools can hang on a lock or a daemon, and a service start waits for them. */
    private void run(String... command) throws IOException, InterruptedException {
        String program = host.userNamespace().tools().command(command[0]).getFirst();
        try {
            host.tool("timeout", List.of(TIMEOUT_SECONDS, program), Arrays.copyOfRange(command, 1, command.length))
                    .run();
        } catch (IOException failure) {
            throw new IOException("`" + String.join(" ", command) + "` failed: " + failure.getMessage(), failure);
        }
    }

    private List<String> linksIn(String file, String format) throws IOException {
        Pattern pattern = Pattern.compile(format.replace("%s", Pattern.quote(linkPrefix)));
        return HostRules.linesOf(file).stream()
                .map(pattern::matcher)
                .filter(Matcher::find)
                .map(found -> found.group(1))
                .toList();
    }

    private static List<String> without(List<String> all, List<String> others) {
        return all.stream().filter(each -> !others.contains(each)).toList();
    }
}
