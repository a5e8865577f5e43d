package dev.reeve.driver.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.api.Invocation;
import dev.reeve.base.linux.Directories;
import dev.reeve.base.value.Ulimit;
import dev.reeve.driver.FileOwner;
import dev.reeve.driver.RunContext;
import dev.reeve.host.network.NetworkAttachment;
import dev.reeve.host.shim.ShimRequest;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Privileges;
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

/** The environment of a run in a container or a microVM. {@code root} is the unpacked image. */
public record ContainerContext(RunContext run, Path root, ImageUser user, HostIdentity identity) {
    /** The highest default limit on open files. */
    public static final long MAX_OPEN_FILES = 1 << 20;

    private static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    private static final int WORLD_READABLE = 0644;

    /** A small file that Reeve provides to the run. It is never written to a disk. */
    @SuppressWarnings("ArrayRecordComponent") // never compared, and an array keeps secrets out of toString()
    public record InjectedFile(
            String name, String target, byte[] contents, FileOwner owner, int mode, boolean readOnly) {}

    public ContainerSpec container() {
        return run.spec().requireContainer();
    }

    public Privileges privileges() {
        return container().privileges();
    }

    public boolean hasMountAt(String target) {
        return container().allMounts().stream().anyMatch(mount -> mount.target().equals(target));
    }

    /** Returns true if the run's standard input is /dev/null. */
    public boolean hasNullInput(boolean terminal) {
        return !terminal && !container().openInput() && !run.record().isOneOff();
    }

    /** Resolves the source of a bind mount. Creates a missing directory if the mount asks for that. */
    public static Path sourceOf(Mount.Bind bind) throws IOException {
        Path source = Path.of(bind.source());
        if (bind.create() && Files.notExists(source, LinkOption.NOFOLLOW_LINKS)) {
            Directories.createPublic(source);
        }
        return source.toRealPath();
    }

    public String hostname() {
        return identity.hostname();
    }

    public ContainerContext withIdentity(HostIdentity other) {
        return new ContainerContext(run, root, user, other);
    }

    public String workingDir(Invocation invocation) {
        Path base = Path.of(run.spec().process().workingDir());
        return base.resolve(requireNonNullElse(invocation.workingDir(), "")).toString();
    }

    public Map<String, String> environment(Invocation invocation, boolean terminal) {
        Map<String, String> variables =
                new TreeMap<>(Map.of("PATH", DEFAULT_PATH, "HOSTNAME", hostname(), "HOME", user.home()));
        if (terminal) {
            variables.put("TERM", "xterm");
        }
        variables.putAll(run.spec().process().inherited());
        variables.putAll(run.spec().process().environment());
        variables.put("REEVE_REPLICA", Integer.toString(run.id().replica()));
        variables.put(ShimRequest.TOKEN_VARIABLE, run.record().token());
        if (!run.spec().provisions().secrets().isEmpty()) {
            variables.put("REEVE_SECRETS_DIR", RunContext.SECRETS.toString());
        }
        variables.putAll(invocation.environment());
        return variables;
    }

    /** {@code openFiles} is the limit on open files, unless the service declares one. */
    public List<Ulimit> ulimits(long openFiles) {
        Map<Ulimit.Resource, Ulimit> limits = new EnumMap<>(Ulimit.Resource.class);
        limits.put(Ulimit.Resource.NOFILE, new Ulimit(Ulimit.Resource.NOFILE, openFiles, openFiles));
        run.spec().process().ulimits().forEach(limit -> limits.put(limit.resource(), limit));
        return List.copyOf(limits.values());
    }

    /** Returns the run's hostname, hosts and resolv.conf files, its configs and its secrets. */
    public List<InjectedFile> files(NetworkAttachment attachment, Map<String, SecretValue> secrets) throws IOException {
        List<InjectedFile> files = new ArrayList<>();
        Map<String, String> texts = new TreeMap<>(Map.of(
                "hostname", hostname() + "\n",
                "hosts", HostsFile.text(container(), identity, attachment),
                "resolv.conf", attachment.resolvConf()));
        container()
                .mounts()
                .forEach(mount -> texts.keySet().removeIf(name -> mount.target().equals("/etc/" + name)));
        boolean readOnly = privileges().readOnly();
        texts.forEach((name, text) -> files.add(new InjectedFile(
                name, "/etc/" + name, text.getBytes(UTF_8), FileOwner.ROOT, WORLD_READABLE, readOnly)));
        for (ContainerSpec.Config config : container().configs()) {
            byte[] contents = Base64.getDecoder().decode(config.base64());
            FileOwner owner = new FileOwner(config.uid(), config.gid());
            files.add(
                    new InjectedFile("config-" + files.size(), config.target(), contents, owner, config.mode(), true));
        }
        for (SecretUse use : run.spec().provisions().secrets()) {
            String target = RunContext.SECRETS.resolve(use.target()).toString();
            byte[] contents = requireNonNull(secrets.get(use.source())).reveal();
            FileOwner owner = new FileOwner(user.uid(), user.gid()).unlessSetBy(use);
            files.add(new InjectedFile("secret-" + files.size(), target, contents, owner, use.mode(), true));
        }
        return files;
    }
}
