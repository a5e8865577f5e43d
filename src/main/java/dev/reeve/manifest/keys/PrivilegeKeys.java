package dev.reeve.manifest.keys;

import static dev.reeve.manifest.schema.ValueType.BOOLEAN;
import static dev.reeve.manifest.schema.ValueType.integer;
import static dev.reeve.manifest.schema.ValueType.keyword;
import static dev.reeve.manifest.schema.ValueType.size;
import static dev.reeve.manifest.schema.ValueType.text;

import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.schema.Key;
import dev.reeve.manifest.schema.KeySet;
import dev.reeve.manifest.schema.Runtimes;
import dev.reeve.manifest.schema.Section;
import dev.reeve.manifest.schema.ValueType;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.spec.ServiceSpec;
import java.util.List;

/** The keys that say what a container may do. */
public final class PrivilegeKeys {
    private static final ByteSize DEFAULT_SHM_SIZE = ByteSize.parse("64m");
    private static final int MAX_OOM_SCORE = 1000;
    private static final ValueType<List<String>> CAPABILITIES =
            text(PrivilegeKeys::parseCapability).set();

    static final KeySet<ServiceSpec> KEYS = new KeySet<ServiceSpec>("service", Runtimes.IMAGE)
            .accepting("userns_mode", keyword("host"), "Only 'host' is supported.");
    private static final Key<Boolean> PRIVILEGED = KEYS.key("privileged", BOOLEAN)
            .doc("Gives the service every capability.")
            .restarts()
            .printsIfTrue(spec -> of(spec).privileged());
    private static final Key<List<String>> CAP_ADD = KEYS.key("cap_add", CAPABILITIES)
            .doc("Capabilities to add, or ALL.")
            .restarts()
            .prints(spec -> difference(granted(spec), Capability.CONTAINER_DEFAULTS));
    private static final Key<List<String>> CAP_DROP = KEYS.key("cap_drop", CAPABILITIES)
            .doc("Capabilities to drop, or ALL.")
            .restarts()
            .prints(spec -> difference(Capability.CONTAINER_DEFAULTS, granted(spec)));
    private static final Key<List<String>> GROUP_ADD = KEYS.key(
                    "group_add", text(String::strip).set())
            .doc("Additional groups for the service's user.")
            .restarts()
            .prints(spec -> of(spec).groups());
    private static final Key<Boolean> READ_ONLY = KEYS.key("read_only", BOOLEAN)
            .doc("Makes the root file system read-only.")
            .restarts()
            .printsIfTrue(spec -> of(spec).readOnly());
    private static final Key<List<String>> SECURITY_OPT = KEYS.key("security_opt", SecurityOptions.TYPE.set())
            .doc("Turns security features on or off.")
            .restarts()
            .prints(SecurityOptions::print);

    static {
        KEYS.including(KernelKeys.KEYS, PrivilegeKeys::of);
    }

    private static final Key<ByteSize> SHM_SIZE = KEYS.key("shm_size", size("1", "1024t"))
            .doc("The size of /dev/shm. Default: 64m.")
            .restarts()
            .prints(spec -> of(spec).shmSize());
    private static final Key<Integer> OOM_SCORE_ADJ = KEYS.key("oom_score_adj", integer(-MAX_OOM_SCORE, MAX_OOM_SCORE))
            .doc("How readily the kernel kills the service when memory runs out, from -1000 to 1000.")
            .restarts()
            .prints(spec -> of(spec).oomScore());
    public static final List<Key<String>> NAMESPACES = List.of(
            namespace("cgroup", "'host' shares the host's view of cgroups."),
            namespace("ipc", "'host' shares the host's IPC namespace."),
            namespace("pid", "'host' shares the host's processes."),
            namespace("uts", "'host' shares the host's name."));

    private PrivilegeKeys() {}

    private static Key<String> namespace(String name, String description) {
        return KEYS.key(name, keyword("host", "private", "shareable"))
                .doc(description)
                .onlyIf("host"::equals)
                .restartsAs("host namespaces", _ -> name)
                .prints(spec -> of(spec).shared().contains(name) ? "host" : null);
    }

    static Privileges read(Section service) {
        boolean privileged = service.isTrue(PRIVILEGED);
        List<String> added = service.list(CAP_ADD);
        List<String> dropped = service.list(CAP_DROP);
        List<String> security = service.list(SECURITY_OPT);
        return new Privileges(
                privileged,
                Capability.ALL.stream()
                        .filter(each -> privileged || isGranted(each, added, dropped))
                        .toList(),
                service.list(GROUP_ADD),
                service.isTrue(READ_ONLY),
                security.stream().anyMatch(option -> option.matches("no-new-privileges(=true)?")),
                !privileged && !security.contains(SecurityOptions.NO_SECCOMP),
                SecurityOptions.apparmorProfile(security),
                service.list(KernelKeys.DEVICES),
                service.value(KernelKeys.SYSCTLS),
                sharedNamespaces(service),
                service.get(SHM_SIZE).orElse(DEFAULT_SHM_SIZE),
                service.orNull(OOM_SCORE_ADJ));
    }

    static List<String> sharedNamespaces(Section service) {
        return NAMESPACES.stream()
                .filter(key -> service.get(key).isPresent())
                .map(Key::name)
                .toList();
    }

    private static String parseCapability(String text) {
        return Values.normalize(text).equals("all")
                ? "ALL"
                : Capability.parse(text).toString();
    }

    private static Privileges of(ServiceSpec spec) {
        return spec.requireContainer().privileges();
    }

    /** As in Docker: with {@code cap_add: ALL}, dropping wins. Otherwise adding wins. */
    private static boolean isGranted(Capability capability, List<String> added, List<String> dropped) {
        boolean kept = !dropped.contains(capability.toString());
        boolean byDefault = Capability.CONTAINER_DEFAULTS.contains(capability) && !dropped.contains("ALL");
        return added.contains("ALL") ? kept : added.contains(capability.toString()) || (byDefault && kept);
    }

    /** A privileged container is printed without any added or dropped capability. */
    private static List<Capability> granted(ServiceSpec spec) {
        return of(spec).privileged() ? Capability.CONTAINER_DEFAULTS : of(spec).capabilities();
    }

    private static List<Capability> difference(List<Capability> all, List<Capability> removed) {
        return all.stream().filter(each -> !removed.contains(each)).toList();
    }
}
