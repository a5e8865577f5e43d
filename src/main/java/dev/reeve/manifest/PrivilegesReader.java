package dev.reeve.manifest;

import dev.reeve.base.error.InvalidValueException;
import dev.reeve.base.value.ByteSize;
import dev.reeve.base.value.Values;
import dev.reeve.manifest.spec.AppArmorChoice;
import dev.reeve.manifest.spec.Capability;
import dev.reeve.manifest.spec.Mount;
import dev.reeve.manifest.spec.Networking;
import dev.reeve.manifest.spec.Privileges;
import dev.reeve.manifest.text.YamlNode;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads what a container may do. */
final class PrivilegesReader {
    private static final ByteSize USUAL_SHM_SIZE = ByteSize.parse("64m");
    private static final int MAX_OOM_SCORE = 1000;
    private static final Pattern IPC_SYSCTL =
            Pattern.compile("kernel\\.(msg(max|mnb|mni)|sem|shm(all|max|mni|_rmid_forced))|fs\\.mqueue\\.\\w+");
    private static final List<String> SECURITY_OPTIONS = List.of(
            "no-new-privileges",
            "no-new-privileges=true",
            "no-new-privileges=false",
            "seccomp=unconfined",
            "apparmor=unconfined",
            "label=disable");

    private PrivilegesReader() {}

    static Privileges read(YamlFields service, Networking.Mode network, boolean microvm, DeclaredKeys declaration) {
        boolean privileged = declaration
                .note("privileged", service.get("privileged", Values::bool))
                .orElse(false);
        List<String> added = declaration.noteAll("cap_add", service.each("cap_add", PrivilegesReader::capability));
        List<String> dropped = declaration.noteAll("cap_drop", service.each("cap_drop", PrivilegesReader::capability));
        List<String> security =
                declaration.noteAll("security_opt", service.each("security_opt", PrivilegesReader::securityOption));
        List<String> shared = declaration.noteAll("host namespaces", shared(service));
        return new Privileges(
                privileged,
                privileged ? Capability.ALL : capabilities(added, dropped),
                declaration.noteAll("group_add", service.each("group_add", String::strip)),
                declaration
                        .note("read_only", service.get("read_only", Values::bool))
                        .orElse(false),
                security.stream().anyMatch(option -> option.matches("no-new-privileges(=true)?")),
                !privileged && !security.contains("seccomp=unconfined"),
                apparmorProfile(security),
                devices(service, declaration),
                sysctls(service.fields("sysctls"), network, shared, microvm, declaration),
                shared,
                declaration
                        .note("shm_size", service.get("shm_size", text -> ByteSize.parse(text, "1", "1024t")))
                        .orElse(USUAL_SHM_SIZE),
                declaration
                        .note(
                                "oom_score_adj",
                                service.get(
                                        "oom_score_adj", text -> Values.integer(text, -MAX_OOM_SCORE, MAX_OOM_SCORE)))
                        .orElse(null));
    }

    private static String securityOption(String text) {
        String option = text.strip().replaceFirst("[:=]", "=");
        if (!option.startsWith(AppArmorChoice.OPTION)) {
            return Values.keyword(option, SECURITY_OPTIONS);
        }
        String profile = option.substring(AppArmorChoice.OPTION.length());
        if (!AppArmorChoice.NAME.matcher(profile).matches()) {
            throw new InvalidValueException(Values.quote(profile) + " is not the name of an AppArmor profile.");
        }
        return Values.fold(profile).equals(AppArmorChoice.UNCONFINED) ? Values.fold(option) : option;
    }

    /** As in Docker, the last one counts. */
    private static @Nullable String apparmorProfile(List<String> security) {
        return security.stream()
                .filter(option -> option.startsWith(AppArmorChoice.OPTION))
                .map(option -> option.substring(AppArmorChoice.OPTION.length()))
                .reduce((_, later) -> later)
                .filter(profile -> !profile.equals(AppArmorChoice.UNCONFINED))
                .orElse(null);
    }

    private static String capability(String text) {
        return Values.fold(text).equals("all") ? "ALL" : Capability.parse(text).toString();
    }

    /** As in Docker: adding all leaves out those that are dropped, and otherwise adding wins. */
    private static List<Capability> capabilities(List<String> added, List<String> dropped) {
        return Capability.ALL.stream()
                .filter(capability -> added.contains("ALL")
                        ? !dropped.contains(capability.toString())
                        : added.contains(capability.toString())
                                || (Capability.OF_CONTAINERS.contains(capability)
                                        && !dropped.contains("ALL")
                                        && !dropped.contains(capability.toString())))
                .toList();
    }

    private static List<String> shared(YamlFields service) {
        service.get("userns_mode", text -> Values.keyword(text, List.of("host")));
        return Stream.of("cgroup", "ipc", "pid", "uts")
                .filter(key -> service.get(key, text -> Values.keyword(text, List.of("host", "private", "shareable")))
                        .equals(Optional.of("host")))
                .toList();
    }

    private static List<Privileges.Device> devices(YamlFields service, DeclaredKeys declaration) {
        Map<String, Privileges.Device> byTarget = new TreeMap<>();
        for (YamlField item : service.items("devices")) {
            Optional<Privileges.Device> device;
            if (item.node() instanceof YamlNode.Mapping) {
                YamlFields fields = item.fields();
                Optional<String> target = fields.get("target", Mount::path);
                fields.get("permissions", PrivilegesReader::permissions);
                device = fields.require("source", Mount::path)
                        .map(source -> new Privileges.Device(source, target.orElse(source)));
                fields.rejectUnknown();
            } else {
                device = item.as(PrivilegesReader::device);
            }
            device.ifPresent(found -> byTarget.put(found.target(), found));
        }
        byTarget.forEach((target, device) -> declaration.put("devices." + target, device.source()));
        return List.copyOf(byTarget.values());
    }

    private static Privileges.Device device(String text) {
        String[] parts = text.split(":", 3);
        boolean hasTarget = parts.length == 3 || (parts.length == 2 && parts[1].startsWith("/"));
        if (parts.length > (hasTarget ? 2 : 1)) {
            permissions(parts[parts.length - 1]);
        }
        return new Privileges.Device(Mount.path(parts[0]), Mount.path(parts[hasTarget ? 1 : 0]));
    }

    private static String permissions(String text) {
        if (!text.matches("[rwm]+") || !text.contains("r") || !text.contains("w")) {
            throw new InvalidValueException("A device can only be given for both reading and writing: rw or rwm.");
        }
        return text;
    }

    private static Map<String, String> sysctls(
            YamlFields sysctls,
            Networking.Mode network,
            List<String> shared,
            boolean microvm,
            DeclaredKeys declaration) {
        Map<String, String> values = new TreeMap<>();
        for (YamlNode.Entry entry : sysctls.entries()) {
            if (microvm && !entry.key().matches("\\w+(\\.[\\w-]+)+")) {
                sysctls.keyOf(entry).error(Values.quote(entry.key()) + " is not the name of a sysctl.");
            } else if (!microvm && !isOwn(entry.key(), network, shared)) {
                sysctls.keyOf(entry)
                        .error(Values.quote(entry.key())
                                + " belongs to no namespace of this container's own. Set it on the host.");
            }
            declaration
                    .note("sysctls." + entry.key(), sysctls.valueOf(entry).text())
                    .ifPresent(value -> values.put(entry.key(), value));
        }
        return values;
    }

    /** Whether a sysctl belongs to a namespace of the container's own. */
    static boolean isOwn(String sysctl, Networking.Mode network, List<String> shared) {
        return sysctl.matches("net(\\.[\\w-]+)+")
                ? network == Networking.Mode.NETWORKS || network == Networking.Mode.NONE
                : IPC_SYSCTL.matcher(sysctl).matches() && !shared.contains("ipc");
    }
}
