package dev.reeve.driver.container;

import static java.util.Objects.requireNonNull;

import dev.reeve.base.archive.BundledFiles;
import dev.reeve.base.linux.CurrentProcess;
import dev.reeve.base.linux.Errno;
import dev.reeve.manifest.spec.Capability;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** The filter of a container's system calls. Its lists are in {@code syscalls.txt}. */
final class Seccomp {
    private static final long NEW_NAMESPACES = 0x7e02_0000;
    private static final long AF_ALG = 38;
    private static final long AF_VSOCK = 40;

    /** Linux has 46. */
    private static final long ADDRESS_FAMILIES = 48;

    /** Linux's own, the 32-bit one, each with an old version in {@code uname}, and the question of which it is. */
    private static final List<Long> PERSONALITIES = List.of(0L, 8L, 0x2_0000L, 0x2_0008L, 0xffff_ffffL);

    private static final Map<String, List<String>> ARCHITECTURES = Map.of(
            "amd64", List.of("SCMP_ARCH_X86_64", "SCMP_ARCH_X86"),
            "arm64", List.of("SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"));
    private static final Map<String, List<String>> CALLS = read();

    private Seccomp() {}

    static Map<String, Object> profile(List<Capability> capabilities, TunAccess tun) {
        Set<String> allowed = new TreeSet<>(requireNonNull(CALLS.get("all")));
        capabilities.forEach(capability -> allowed.addAll(CALLS.getOrDefault(capability.toString(), List.of())));
        Set<String> denied =
                CALLS.values().stream().flatMap(List::stream).collect(Collectors.toCollection(TreeSet::new));
        denied.removeAll(allowed);
        // clone3 keeps its flags where no filter sees them. After ENOSYS, C libraries fall back on clone.
        denied.removeAll(List.of("clone", "clone3"));
        allowed.removeAll(tun.calls());
        List<Map<String, Object>> rules = new ArrayList<>(List.of(
                Map.of("names", allowed, "action", "SCMP_ACT_ALLOW"),
                Map.of("names", denied, "action", "SCMP_ACT_ERRNO", "errnoRet", Errno.EPERM)));
        rules.addAll(socketRules());
        rules.addAll(tun.rules());
        PERSONALITIES.forEach(personality -> rules.add(allowedIf("personality", "SCMP_CMP_EQ", personality)));
        if (!allowed.contains("clone")) {
            rules.add(allowedIf("clone", "SCMP_CMP_MASKED_EQ", NEW_NAMESPACES));
            LongStream.range(0, Integer.SIZE)
                    .map(bit -> 1L << bit)
                    .filter(flag -> (NEW_NAMESPACES & flag) != 0)
                    .forEach(flag -> rules.add(deniedIf("clone", "SCMP_CMP_MASKED_EQ", flag, flag)));
        }
        return Map.of(
                "defaultAction",
                "SCMP_ACT_ERRNO",
                "defaultErrnoRet",
                Errno.ENOSYS,
                "architectures",
                ARCHITECTURES.getOrDefault(CurrentProcess.architecture(), List.of()),
                "syscalls",
                rules);
    }

    /**
     * The filter sees 64 bits of the family and the kernel only 32, so no rule may allow all above some number. A 32-bit
     * {@code socketcall} has the family in memory, where no filter sees it. It is allowed, as in Docker, since 32-bit
     * C libraries make every socket that way; the AppArmor profile covers it.
     */
    private static List<Map<String, Object>> socketRules() {
        List<Map<String, Object>> rules = new ArrayList<>(List.of(allowedIf("socket", "SCMP_CMP_LT", AF_ALG)));
        for (long family = AF_ALG; family < ADDRESS_FAMILIES; family++) {
            rules.add(
                    family == AF_ALG || family == AF_VSOCK
                            ? deniedIf("socket", "SCMP_CMP_EQ", family, 0)
                            : allowedIf("socket", "SCMP_CMP_EQ", family));
        }
        rules.add(deniedIf("socket", "SCMP_CMP_GE", ADDRESS_FAMILIES, 0));
        return rules;
    }

    /** With EPERM, which programs expect, in place of the default ENOSYS. A masked argument must come to {@code result}. */
    private static Map<String, Object> deniedIf(String call, String comparison, long value, long result) {
        return Map.of(
                "names",
                List.of(call),
                "action",
                "SCMP_ACT_ERRNO",
                "errnoRet",
                Errno.EPERM,
                "args",
                List.of(Map.of("index", 0, "op", comparison, "value", value, "valueTwo", result)));
    }

    /** By its first argument. A masked one must come to 0. */
    private static Map<String, Object> allowedIf(String call, String comparison, long value) {
        return Map.of(
                "names", List.of(call),
                "action", "SCMP_ACT_ALLOW",
                "args", List.of(Map.of("index", 0, "op", comparison, "value", value, "valueTwo", 0)));
    }

    private static Map<String, List<String>> read() {
        Map<String, List<String>> calls = new HashMap<>();
        BundledFiles.read(Seccomp.class, "syscalls.txt")
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> List.of(line.split(" ", -1)))
                .forEach(words -> calls.computeIfAbsent(words.getFirst(), _ -> new ArrayList<>())
                        .addAll(words.subList(1, words.size())));
        return calls;
    }
}
