package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.named;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.SchemaNode;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.text.YamlFields;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** A container's {@code devices} and {@code sysctls}. */
public final class KernelKeys {
    private static final Pattern IPC_SYSCTL =
            Pattern.compile("kernel\\.(msg(max|mnb|mni)|sem|shm(all|max|mni|_rmid_forced))|fs\\.mqueue\\.\\w+");
    private static final SchemaNode SYSCTL_SCHEMA = SchemaNode.TEXT
            .byName()
            .or(SchemaNode.pattern("=").or(SchemaNode.VARIABLE).list());

    private static final KeySet<Privileges.Device> DEVICE_KEYS = new KeySet<Privileges.Device>("device")
            .accepting("permissions", text(KernelKeys::checkPermissions), "rw or rwm.");
    private static final Key<String> SOURCE =
            DEVICE_KEYS.unprintedField("source", text(Mount::path), "The device on the host.");
    private static final Key<String> TARGET =
            DEVICE_KEYS.unprintedField("target", text(Mount::path), "Its path in the container.");

    static final KeySet<Privileges> KEYS = new KeySet<>("service", Runtimes.IMAGE);
    public static final Key<List<Privileges.Device>> DEVICES = KEYS.key(
                    "devices",
                    text(KernelKeys::shortDevice)
                            .orMapping(DEVICE_KEYS, KernelKeys::longDevice)
                            .list()
                            .map(devices -> Mappings.lastByTarget(devices.stream(), Privileges.Device::target)))
            .doc("Devices of the host that the service may use.")
            .restarts(devices -> Mappings.of(devices.stream(), Privileges.Device::target, KernelKeys::storedForm))
            .prints(privileges -> privileges.devices().stream()
                    .map(device -> device.source() + ":" + device.target())
                    .toList());
    static final Key<Map<String, String>> SYSCTLS = KEYS.key("sysctls", named(SYSCTL_SCHEMA, KernelKeys::sysctls))
            .doc("Kernel parameters for the service's namespaces.")
            .restarts()
            .prints(Privileges::sysctls);

    private KernelKeys() {}

    /** Whether a sysctl belongs to a namespace that the container does not share. */
    public static boolean isNamespaced(String sysctl, Networking.Mode network, List<String> shared) {
        return sysctl.matches("net(\\.[\\w-]+)+")
                ? network == Networking.Mode.NETWORKS || network == Networking.Mode.NONE
                : IPC_SYSCTL.matcher(sysctl).matches() && !shared.contains("ipc");
    }

    private static String storedForm(Privileges.Device device) {
        return switch (device) {
            case Privileges.Device(var source, var _) -> source;
        };
    }

    private static Privileges.Device shortDevice(String text) {
        String[] parts = text.split(":", 3);
        boolean hasTarget = parts.length == 3 || (parts.length == 2 && parts[1].startsWith("/"));
        if (parts.length > (hasTarget ? 2 : 1)) {
            checkPermissions(parts[parts.length - 1]);
        }
        return new Privileges.Device(Mount.path(parts[0]), Mount.path(parts[hasTarget ? 1 : 0]));
    }

    private static Optional<Privileges.Device> longDevice(Section device) {
        Optional<String> target = device.get(TARGET);
        return device.require(SOURCE).map(source -> new Privileges.Device(source, target.orElse(source)));
    }

    private static String checkPermissions(String text) {
        boolean valid = text.matches("[rwm]+") && text.contains("r") && text.contains("w");
        Values.rejectIf(!valid, "A device can only be given for both reading and writing: rw or rwm.");
        return text;
    }

    private static Map<String, String> sysctls(YamlFields sysctls, Section service) {
        Map<String, String> values = new TreeMap<>();
        for (YamlFields.Entry entry : sysctls.entries()) {
            String name = entry.name();
            if (ImageKeys.isMicrovm(service)) {
                if (!name.matches("\\w+(\\.[\\w-]+)+")) {
                    entry.key().error(Values.quote(name) + " is not the name of a sysctl.");
                }
            } else if (!isNamespaced(name, NetworkingKeys.mode(service), PrivilegeKeys.sharedNamespaces(service))) {
                String reason = " is not in any of this container's namespaces. Set it on the host.";
                entry.key().error(Values.quote(name) + reason);
            }
            entry.value().text().ifPresent(value -> values.put(name, value));
        }
        return values;
    }
}
