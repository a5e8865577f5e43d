package dev.reeve.driver.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.OneOffRun;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.shim.FileOwner;
import dev.reeve.host.shim.MountPlan;
import dev.reeve.host.shim.RunContext;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What a run from an image finds around it, whichever kernel it is on.
 *
 * @param root its image's files
 */
public record ContainerContext(RunContext stage, Path root, ImageUser user, HostIdentity identity) {
    private static final String USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    private static final int ALL_READ = 0644;

    /** A small file that it is given, which is never written to a disk. */
    @SuppressWarnings("ArrayRecordComponent") // none is ever compared, and so none prints a secret
    public record Given(String name, String target, byte[] contents, FileOwner owner, int mode, boolean readOnly) {}

    public ContainerSpec container() {
        return stage.spec().requireContainer();
    }

    /** As in Compose, a one-off's command follows the entrypoint. */
    public static Invocation once(RunContext stage, Invocation asked) {
        List<String> entrypoint = requireNonNull(stage.spec().requireContainer().entrypoint());
        List<String> command = asked.command().isEmpty()
                ? stage.usual().command()
                : Stream.concat(entrypoint.stream(), asked.command().stream()).toList();
        return new Invocation(command, asked.environment(), asked.workingDir(), asked.terminal());
    }

    /** A one-off has the service's named volumes. */
    public static Predicate<Mount.Volume> lastingFor(OneOffRun copy) {
        return volume -> volume.source() != null || copy.sharesData();
    }

    /** A missing one is made, if the bind says so. */
    public static Path sourceOf(Mount.Bind bind) throws IOException {
        Path source = Path.of(bind.source());
        if (bind.create() && Files.notExists(source, LinkOption.NOFOLLOW_LINKS)) {
            Directories.createOpen(source);
        }
        return source.toRealPath();
    }

    public String hostname() {
        return identity.hostname();
    }

    public ContainerContext named(HostIdentity other) {
        return new ContainerContext(stage, root, user, other);
    }

    public String workingDir(Invocation invocation) {
        return Path.of(stage.spec().process().workingDir())
                .resolve(requireNonNullElse(invocation.workingDir(), ""))
                .toString();
    }

    public Map<String, String> environment(Invocation invocation, boolean terminal) {
        Map<String, String> variables =
                new TreeMap<>(Map.of("PATH", USUAL_PATH, "HOSTNAME", hostname(), "HOME", user.home()));
        if (terminal) {
            variables.put("TERM", "xterm");
        }
        variables.putAll(stage.spec().process().inherited());
        variables.putAll(stage.spec().process().environment());
        variables.put("REEVE_REPLICA", Integer.toString(stage.id().replica()));
        variables.put(ShimRequest.TOKEN_VARIABLE, stage.note().token());
        if (!stage.spec().provisions().secrets().isEmpty()) {
            variables.put("REEVE_SECRETS_DIR", MountPlan.SECRETS.toString());
        }
        variables.putAll(invocation.environment());
        return variables;
    }

    /** {@code descriptors} is how many it may open, unless it says. */
    public List<Ulimit> ulimits(long descriptors) {
        Map<Ulimit.Resource, Ulimit> limits = new EnumMap<>(
                Map.of(Ulimit.Resource.NOFILE, new Ulimit(Ulimit.Resource.NOFILE, descriptors, descriptors)));
        stage.spec().process().ulimits().forEach(limit -> limits.put(limit.resource(), limit));
        return List.copyOf(limits.values());
    }

    /** Its name, hosts and resolver, its configs and its secrets. */
    public List<Given> files(NetworkAttachment attachment, Map<String, SecretValue> secrets) throws IOException {
        List<Given> files = new ArrayList<>();
        Map<String, String> texts = new TreeMap<>(Map.of(
                "hostname", hostname() + "\n",
                "hosts", HostsFile.text(container(), identity, attachment),
                "resolv.conf", attachment.resolvConf()));
        texts.keySet()
                .removeIf(name -> container().mounts().stream()
                        .anyMatch(mount -> mount.target().equals("/etc/" + name)));
        boolean readOnly = container().privileges().readOnly();
        texts.forEach((name, text) ->
                files.add(new Given(name, "/etc/" + name, text.getBytes(UTF_8), FileOwner.ROOT, ALL_READ, readOnly)));
        for (ContainerSpec.Config config : container().configs()) {
            files.add(new Given(
                    "config-" + files.size(),
                    config.target(),
                    Base64.getDecoder().decode(config.base64()),
                    new FileOwner(config.uid(), config.gid()),
                    config.mode(),
                    true));
        }
        for (SecretUse use : stage.spec().provisions().secrets()) {
            files.add(new Given(
                    "secret-" + files.size(),
                    MountPlan.SECRETS.resolve(use.target()).toString(),
                    requireNonNull(secrets.get(use.source())).reveal(),
                    new FileOwner(requireNonNullElse(use.uid(), user.uid()), requireNonNullElse(use.gid(), user.gid())),
                    use.mode(),
                    true));
        }
        return files;
    }
}
