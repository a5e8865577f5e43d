package dev.reeve.host.nftables;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** A network namespace for host tools. {@code holder} is the process that keeps it alive, or empty for the host's. */
public record NetworkNamespace(UserNamespace userNamespace, Optional<ProcessId> holder) {
    public static NetworkNamespace ofHost(UserNamespace userNamespace) {
        return new NetworkNamespace(userNamespace, Optional.empty());
    }

    public HostTool tool(String name, String... arguments) throws IOException {
        return tool(name, List.of(), arguments);
    }

    /** Prepares a tool whose {@code options} come before its other arguments. */
    public HostTool tool(String name, List<String> options, String... arguments) throws IOException {
        List<String> all = Stream.concat(options.stream(), Stream.of(arguments)).toList();
        return userNamespace.tool(userNamespace.tools().command(name, all), enter(new ShimRequest()));
    }

    public boolean hasTool(String name) {
        return userNamespace.tools().find(name).isPresent();
    }

    /** Runs a tool and returns its output, or empty if its exit code is not 0. */
    public Optional<String> tryTool(String name, String... arguments) throws IOException, InterruptedException {
        return tool(name, arguments).tryRun().outputIfSuccessful();
    }

    /** Runs {@code ip -json} and returns the array that it prints. */
    public List<JsonNode> ipJson(String... arguments) throws IOException, InterruptedException {
        String text = tool("ip", List.of("-json"), arguments).run();
        JsonNode array = Json.read(text.isBlank() ? "[]" : text, JsonNode.class);
        return array.valueStream().toList();
    }

    /** Runs {@code nft --json} and returns the entries that it lists. */
    public List<JsonNode> nftJson(String... arguments) throws IOException, InterruptedException {
        // Some versions print notes about iptables' own extensions into the JSON.
        String text = tool("nft", List.of("--json"), arguments).run().replaceAll("(?m)^#.*$", "");
        try {
            JsonNode listing = Json.read(text, JsonNode.class);
            return listing.path("nftables").valueStream().toList();
        } catch (RuntimeException malformed) {
            throw new IOException("nft printed no JSON for `" + String.join(" ", arguments) + "`", malformed);
        }
    }

    /** Runs the commands, if there are any, in one {@code ip -batch}. */
    public void ipBatch(List<String> commands, String... options) throws IOException, InterruptedException {
        if (!commands.isEmpty()) {
            tool("ip", List.of(options), "-batch", "-").run(String.join("\n", commands) + "\n");
        }
    }

    /** Returns true if a link that {@link #ipJson} listed is up. */
    public static boolean isUp(JsonNode link) {
        return link.path("flags").valueStream().map(flag -> flag.asString("")).anyMatch("UP"::equals);
    }

    public boolean hasChain(String family, String table, String chain) throws IOException, InterruptedException {
        return tryTool("nft", "list", "chain", family, table, chain).isPresent();
    }

    ShimRequest enter(ShimRequest request) {
        return holder.map(process -> UserNamespace.inNetworkOf(process, request))
                .orElse(request);
    }
}
