package dev.reeve.runtime.container;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.SecretUse;
import dev.reeve.manifest.spec.SecretValue;
import dev.reeve.network.Wiring;
import dev.reeve.realm.Realm;
import dev.reeve.runtime.shim.MountPlan;
import dev.reeve.runtime.shim.Owner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The small files that one run of a container is given. They lie in its folder, which is in memory where there is any. */
record ContainerFiles(Realm realm, Path folder, OciMounts mounts) {
    private static final int ALL_READ = 0644;

    /** Its name, its hosts and its resolver. */
    void addNetwork(Networking networking, String hostname, Wiring wiring, Optional<Path> sharedWith, boolean readOnly)
            throws IOException, InterruptedException {
        add("hostname", "/etc/hostname", (hostname + "\n").getBytes(UTF_8), Owner.ROOT, ALL_READ, readOnly);
        byte[] hosts = sharedWith.isPresent()
                ? Files.readAllBytes(sharedWith.get().resolve("hosts"))
                : hosts(networking, hostname, wiring).getBytes(UTF_8);
        byte[] resolver = sharedWith.isPresent()
                ? Files.readAllBytes(sharedWith.get().resolve("resolv.conf"))
                : wiring.resolvConf().getBytes(UTF_8);
        add("hosts", "/etc/hosts", hosts, Owner.ROOT, ALL_READ, readOnly);
        add("resolv.conf", "/etc/resolv.conf", resolver, Owner.ROOT, ALL_READ, readOnly);
    }

    private static String hosts(Networking networking, String hostname, Wiring wiring) throws IOException {
        StringBuilder text = new StringBuilder();
        for (String extra : networking.extraHosts()) {
            String[] parts = extra.split("=", 2);
            text.append(parts[1].equals(Networking.HOST_GATEWAY) ? wiring.hostAddress() : parts[1])
                    .append('\t')
                    .append(parts[0])
                    .append('\n');
        }
        Path ofHost = Path.of("/etc/hosts");
        text.append(
                networking.mode() == Networking.Mode.HOST && Files.exists(ofHost)
                        ? new String(Files.readAllBytes(ofHost), UTF_8) + "\n"
                        : "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n");
        return text + (wiring.address().isEmpty() ? "127.0.1.1" : wiring.address()) + "\t"
                + (networking.domain() == null ? "" : hostname + "." + networking.domain() + " ") + hostname + "\n"
                + wiring.neighbours();
    }

    void addSecrets(List<SecretUse> uses, Map<String, SecretValue> values, ImageUser user)
            throws IOException, InterruptedException {
        for (SecretUse use : uses) {
            add(
                    "secret-" + uses.indexOf(use),
                    MountPlan.SECRETS.resolve(use.target()).toString(),
                    requireNonNull(values.get(use.source())).reveal(),
                    new Owner(requireNonNullElse(use.uid(), user.uid()), requireNonNullElse(use.gid(), user.gid())),
                    use.mode(),
                    true);
        }
    }

    void addConfigs(List<ContainerSpec.Config> configs) throws IOException, InterruptedException {
        for (ContainerSpec.Config config : configs) {
            add(
                    "config-" + configs.indexOf(config),
                    config.target(),
                    Base64.getDecoder().decode(config.base64()),
                    new Owner(config.uid(), config.gid()),
                    config.mode(),
                    true);
        }
    }

    private void add(String name, String target, byte[] contents, Owner owner, int mode, boolean readOnly)
            throws IOException, InterruptedException {
        Path file = Files.write(folder.resolve(name), contents);
        (Realm.isRootless() ? Owner.agent() : owner).take(file, mode);
        if (Realm.isRootless() && !owner.equals(Owner.ROOT)) {
            realm.asRoot("chown", owner.uid() + ":" + owner.gid(), file.toString())
                    .run();
        }
        mounts.bind(file, target, readOnly);
    }
}
