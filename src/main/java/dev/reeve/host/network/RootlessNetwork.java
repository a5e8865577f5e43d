package dev.reeve.host.network;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.json.Json;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.linux.ProcessId;
import dev.reeve.base.linux.UnixSockets;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.UserNamespace;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;

/**
 * The network namespace that a rootless agent uses in place of the host's. slirp4netns connects it to the host's
 * network, and listens there on the published ports.
 */
record RootlessNetwork(UserNamespace userNamespace, HelperProcesses helpers) {
    static final Set<String> HELPERS = Set.of("realm", "uplink");

    private static final String SOCKET = "uplink.sock";

    /** Returns the process that holds the namespace. Replacing it, even in an upgrade, cuts off its containers. */
    ProcessId start() throws IOException, InterruptedException {
        List<String> hold = userNamespace.capabilities().holdCommand();
        ProcessId holder = helpers.ensureRunning(new HelperProcesses.Helper(
                "realm",
                "",
                hold,
                userNamespace.asRoot(new ShimRequest().running(hold, "/")).inNew(ShimRequest.Namespace.NETWORK),
                _ -> true));
        List<String> slirp = userNamespace
                .tools()
                .command(
                        "slirp4netns",
                        "--configure",
                        "--mtu=65520",
                        "--enable-seccomp",
                        "--api-socket=" + SOCKET,
                        Integer.toString(holder.pid()),
                        "tap0");
        Directories.createPrivate(directory());
        helpers.ensureRunning(new HelperProcesses.Helper(
                "uplink",
                holder.toString(),
                slirp,
                new ShimRequest().running(slirp, directory().toString()).entering(holder, Set.of()),
                _ -> isReady()));
        return holder;
    }

    /** Makes slirp4netns listen on exactly the published ports. Returns the failures by member name. */
    Map<String, String> publish(NetworkLayout layout) throws IOException {
        Map<List<String>, Integer> present = new HashMap<>();
        JsonNode listing = call(Map.of("execute", "list_hostfwd"));
        for (JsonNode entry : listing.has("entries")
                ? listing.path("entries")
                : listing.path("return").path("entries")) {
            present.put(
                    Stream.of("proto", "host_addr", "host_port")
                            .map(key -> entry.path(key).asString(""))
                            .toList(),
                    entry.path("id").asInt());
        }
        Map<List<String>, String> wanted = new LinkedHashMap<>();
        for (NetworkMember member : layout.running()) {
            for (NetworkMember.Forward forward :
                    layout.inboundLease(member).isPresent() ? member.forwards() : List.<NetworkMember.Forward>of()) {
                IntStream.rangeClosed(
                                forward.published().first(), forward.published().last())
                        .forEach(port -> wanted.put(
                                List.of(
                                        forward.protocol(),
                                        requireNonNullElse(forward.address(), "0.0.0.0"),
                                        "" + port),
                                member.name()));
            }
        }
        for (Map.Entry<List<String>, Integer> old : present.entrySet()) {
            if (!wanted.containsKey(old.getKey())) {
                call(Map.of("execute", "remove_hostfwd", "arguments", Map.of("id", old.getValue())));
            }
        }
        Map<String, String> failures = new HashMap<>();
        for (Map.Entry<List<String>, String> each : wanted.entrySet()) {
            List<String> port = each.getKey();
            int number = Integer.parseInt(port.get(2));
            Map<String, Object> arguments = Map.of(
                    "proto",
                    port.get(0),
                    "host_addr",
                    port.get(1),
                    "host_port",
                    number,
                    "guest_addr",
                    SlirpAddresses.NAMESPACE,
                    "guest_port",
                    number);
            if (!present.containsKey(port)
                    && call(Map.of("execute", "add_hostfwd", "arguments", arguments))
                            .has("error")) {
                failures.put(
                        each.getValue(),
                        "cannot publish port " + number + "/" + port.get(0) + ": "
                                + (number < 1024
                                        ? "it needs root; to allow it, lower the sysctl net.ipv4.ip_unprivileged_port_start"
                                        : "it is in use"));
            }
        }
        return failures;
    }

    private boolean isReady() {
        try {
            return call(Map.of("execute", "list_hostfwd")).isObject();
        } catch (IOException notYet) {
            return false;
        }
    }

    private JsonNode call(Map<String, Object> request) throws IOException {
        try (SocketChannel channel = UnixSockets.connect(directory().resolve(SOCKET))) {
            channel.write(UTF_8.encode(Json.write(request)));
            channel.shutdownOutput();
            return Json.read(new String(Channels.newInputStream(channel).readAllBytes(), UTF_8), JsonNode.class);
        } catch (JacksonException cutShort) {
            throw new IOException("slirp4netns sent an incomplete response", cutShort);
        }
    }

    private Path directory() {
        return userNamespace.capabilities().home().state().resolve("helpers");
    }
}
