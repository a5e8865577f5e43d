package dev.reeve.host.nftables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HostTool;
import dev.reeve.host.tool.UserNamespace;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * A network namespace in which host tools run.
 *
 * @param holder the process that keeps a rootless agent's namespace alive; empty for the host's namespace
 */
public record NetworkNamespace(UserNamespace userNamespace, Optional<ProcessId> holder) {
    public static NetworkNamespace ofHost(UserNamespace userNamespace) {
        return new NetworkNamespace(userNamespace, Optional.empty());
    }

    public HostTool tool(String name, String... arguments) throws IOException {
        return userNamespace.tool(userNamespace.tools().command(name, arguments), enter(new ShimRequest()));
    }

    /** Runs a tool and returns its output, or empty if its exit code is not 0. */
    public Optional<String> tryTool(String name, String... arguments) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        int code = tool(name, arguments).run(InputStream.nullInputStream(), output, OutputStream.nullOutputStream());
        return code == 0 ? Optional.of(output.toString(UTF_8)) : Optional.empty();
    }

    /** Runs {@code ip -json} and returns the array that it prints. */
    public JsonNode ipJson(String... arguments) throws IOException, InterruptedException {
        String text = tool(
                        "ip",
                        Stream.concat(Stream.of("-json"), Stream.of(arguments)).toArray(String[]::new))
                .run();
        return Json.read(text.isBlank() ? "[]" : text, JsonNode.class);
    }

    /** Runs the commands, if there are any, in one {@code ip -batch}. */
    public void ipBatch(List<String> commands, String... options) throws IOException, InterruptedException {
        if (!commands.isEmpty()) {
            tool(
                            "ip",
                            Stream.concat(Stream.of(options), Stream.of("-batch", "-"))
                                    .toArray(String[]::new))
                    .run(String.join("\n", commands) + "\n");
        }
    }

    public boolean hasChain(String family, String table, String chain) throws IOException, InterruptedException {
        return tryTool("nft", "list", "chain", family, table, chain).isPresent();
    }

    ShimRequest enter(ShimRequest request) {
        return holder.map(process -> UserNamespace.inNetworkOf(process, request))
                .orElse(request);
    }
}
