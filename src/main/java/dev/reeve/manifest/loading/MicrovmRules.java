package dev.reeve.manifest.loading;

import static java.util.Objects.requireNonNullElse;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.keys.KernelKeys;
import dev.reeve.manifest.keys.LimitKeys;
import dev.reeve.manifest.keys.MountKeys;
import dev.reeve.manifest.keys.NetworkingKeys;
import dev.reeve.manifest.keys.PrivilegeKeys;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.ContainerSpec;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ResourceLimits;

/** Reports the container features that a microVM cannot have. */
final class MicrovmRules {
    private static final ByteSize DEFAULT_MEMORY = ByteSize.parse("512m");
    private static final ByteSize MIN_MEMORY = ByteSize.parse("96m");

    /** Firecracker has 17 devices, of which the root, the scratch disk and the channel take three. */
    private static final int MAX_DEVICES = 14;

    private MicrovmRules() {}

    /** Returns the service's limits, which always include a memory limit. */
    static ResourceLimits check(Section service, ContainerSpec container, ResourceLimits limits, int replicas) {
        if (!container.privileges().devices().stream().allMatch(Privileges.Device.TUN::equals)) {
            service.refuse(
                    KernelKeys.DEVICES,
                    "A microVM gets none of the host's devices, only a /dev/net/tun of its own. Run this service as a container.");
        }
        for (Key<String> key : PrivilegeKeys.NAMESPACES) {
            if (service.is(key, "host")) {
                service.refuse(key, "A microVM shares nothing with its host's kernel. Remove this key.");
            }
        }
        Networking.Mode mode = container.networking().mode();
        if (mode == Networking.Mode.HOST || mode == Networking.Mode.SERVICE) {
            String reason = "A microVM has a network stack of its own. Put it in networks, and publish its ports.";
            service.refuse(NetworkingKeys.NETWORK_MODE, reason);
        }
        int volumes = 0;
        for (Mount mount : container.mounts()) {
            if (mount instanceof Mount.Bind bind && !bind.readOnly()) {
                String reason = "No directory of the host is mounted into a microVM, so it cannot write to "
                        + bind.source() + ". Use a volume for " + bind.target() + ", or add :ro to have it copied in.";
                service.refuse(MountKeys.VOLUMES, reason);
            } else if (mount instanceof Mount.Volume volume) {
                volumes++;
                Mount.Named source = volume.source();
                if (source != null && !volume.readOnly() && replicas > 1) {
                    String reason = "Only one microVM at a time can write to " + Values.quote(source.key())
                            + ". Use one replica, or an anonymous volume, of which each gets its own.";
                    service.refuse(MountKeys.VOLUMES, reason);
                }
            }
        }
        if (volumes + container.networking().memberships().size() > MAX_DEVICES) {
            service.error("A microVM can have at most " + MAX_DEVICES + " volumes and networks together.");
        }
        LimitKeys.refuseUnlimitedMemory(
                service,
                "0 is no limit, but a microVM has a fixed amount of memory. Give a size, or remove this key for "
                        + DEFAULT_MEMORY + ".");
        LimitKeys.refuseUnlimitedCpus(
                service,
                "0 is no limit, but a microVM has a fixed number of cores. Give that number, or remove this key.");
        LimitKeys.ignoreReservation(service, "a microVM reserves all its memory.");
        ByteSize memory = requireNonNullElse(limits.memory(), DEFAULT_MEMORY);
        if (memory.bytes() < MIN_MEMORY.bytes()) {
            service.error("A microVM's mem_limit includes its kernel, and must be at least " + MIN_MEMORY + ".");
        }
        return limits.withDefaultMemory(DEFAULT_MEMORY);
    }
}
