package dev.reeve.host.nftables;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.reeve.host.shim.ShimRequest;
import dev.reeve.host.tool.HelperProcesses;
import dev.reeve.host.tool.ToolFinder;
import dev.reeve.manifest.spec.Capability;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;

/**
 * An idle, interactive {@code nft} under a shim, which owns the tables that it creates. The kernel lets no other
 * process change or flush them. It reads commands from a named pipe whose other end it holds, so its input never ends.
 *
 * @param directory the directory of its pipe and its rules file
 * @param name the name of its helper process, and the base name of both files
 */
public record TableOwner(Path directory, String name) {
    private static final String OPEN_PIPE = "rm -f \"$1\" && mkfifo -m 600 \"$1\" && exec 3<>\"$1\" && ";
    private static final String INCLUDE_TEXT = "echo \"$2\" >&3 && exec \"$0\" --interactive <&3";

    /** JSON has no {@code include}. The file may not fit into the pipe, so it is copied in the background. */
    private static final String COPY_JSON =
            "exec 4<\"$2\" && rm \"$1\" \"$2\" && (cat <&4 >&3 &) && exec \"$0\" --json --interactive <&3";

    /** Returns a short identifier for a set of rules. A cryptographic digest would load the security providers. */
    public static String checksum(String text) {
        CRC32C checksum = new CRC32C();
        checksum.update(text.getBytes(UTF_8));
        return HexFormat.of().toHexDigits((int) checksum.getValue())
                + HexFormat.of().toHexDigits(text.hashCode());
    }

    /** Writes a command to an owner's pipe. It also opens the pipe for reading, so it never waits for a reader. */
    public static void send(Path pipe, String command) throws IOException {
        try (RandomAccessFile input = new RandomAccessFile(pipe.toFile(), "rw")) {
            input.write((command + "\n").getBytes(UTF_8));
        }
    }

    public Path rulesFile() {
        return directory.resolve(name + ".nft");
    }

    Path pipe() {
        return directory.resolve(name + ".pipe");
    }

    /** Returns an owner that loads a rules file in nft's own syntax, and that can {@link #reload} it. */
    HelperProcesses.Helper forText(NetworkNamespace namespace, String identity, HelperProcesses.Readiness ready)
            throws IOException {
        return helper(namespace, INCLUDE_TEXT, include(), identity, ready);
    }

    /** Returns an owner that loads a rules file in JSON once, and deletes its files. */
    public HelperProcesses.Helper forJson(NetworkNamespace namespace, String identity, HelperProcesses.Readiness ready)
            throws IOException {
        return helper(namespace, COPY_JSON, name + ".nft", identity, ready);
    }

    void reload() throws IOException {
        send(pipe(), include());
    }

    private HelperProcesses.Helper helper(
            NetworkNamespace namespace, String script, String input, String identity, HelperProcesses.Readiness ready)
            throws IOException {
        ToolFinder tools = namespace.userNamespace().tools();
        List<String> command = tools.command(
                "sh", "-c", OPEN_PIPE + script, tools.command("nft").getFirst(), name + ".pipe", input);
        ShimRequest request = namespace
                .enter(new ShimRequest().running(command, directory.toString()))
                .withEnvironment(Map.of("PATH", tools.pathForTools(), "HOME", "/nonexistent"))
                .withCapabilities(List.of(Capability.parse("net_admin")), true);
        return new HelperProcesses.Helper(name, identity, command, request, ready);
    }

    private String include() {
        return "include \"./" + name + ".nft\"";
    }
}
