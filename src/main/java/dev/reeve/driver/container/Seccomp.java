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

/** Builds a container's seccomp filter from the lists of system calls in {@code syscalls.txt}. */
final class Seccomp {
    private static final long NEW_NAMESPACES = 0x7e02_0000;
    private static final long AF_ALG = 38;
    private static final long AF_VSOCK = 40;

    /** An upper bound. Linux defines 46 address families. */
    private static final long ADDRESS_FAMILIES = 48;

    /** PER_LINUX and PER_LINUX32, each with and without UNAME26, and the value that queries the personality. */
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
        // A filter cannot inspect the flags of clone3. It gets ENOSYS, which makes C libraries fall back on clone.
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
        Map<String, Object> profile = new HashMap<>(Map.of("defaultAction", "SCMP_ACT_ERRNO", "syscalls", rules));
        profile.put("defaultErrnoRet", Errno.ENOSYS);
        profile.put("architectures", ARCHITECTURES.getOrDefault(CurrentProcess.architecture(), List.of()));
        return profile;
    }

    /**
     * The filter compares 64 bits of the family but the kernel reads only 32, so no rule may allow everything above a
     * number. The 32-bit {@code socketcall} passes the family in memory, which a filter cannot inspect. As in Docker it
     * is allowed, because 32-bit C libraries need it, and the AppArmor profile restricts it instead.
     */
    private static List<Map<String, Object>> socketRules() {
        List<Map<String, Object>> rules = new ArrayList<>(List.of(allowedIf("socket", "SCMP_CMP_LT", AF_ALG)));
        for (long family = AF_ALG; family < ADDRESS_FAMILIES; family++) {
            boolean denied = family == AF_ALG || family == AF_VSOCK;
            rules.add(
                    denied ? deniedIf("socket", "SCMP_CMP_EQ", family, 0) : allowedIf("socket", "SCMP_CMP_EQ", family));
        }
        rules.add(deniedIf("socket", "SCMP_CMP_GE", ADDRESS_FAMILIES, 0));
        return rules;
    }

    /** Fails with EPERM, which programs expect, instead of ENOSYS. A masked argument must equal {@code result}. */
    private static Map<String, Object> deniedIf(String call, String comparison, long value, long result) {
        return fail(call, Errno.EPERM, List.of(argument(0, comparison, value, result)));
    }

    /** Compares the first argument. With a mask, the result must be 0. */
    private static Map<String, Object> allowedIf(String call, String comparison, long value) {
        return allow(call, List.of(argument(0, comparison, value, 0)));
    }

    static Map<String, Object> allow(String call, List<Map<String, Object>> conditions) {
        return Map.of("names", List.of(call), "action", "SCMP_ACT_ALLOW", "args", conditions);
    }

    static Map<String, Object> fail(String call, int errno, List<Map<String, Object>> conditions) {
        return Map.of("names", List.of(call), "action", "SCMP_ACT_ERRNO", "errnoRet", errno, "args", conditions);
    }

    static Map<String, Object> argument(int index, String comparison, long first, long second) {
        return Map.of("index", index, "op", comparison, "value", first, "valueTwo", second);
    }

    private static Map<String, List<String>> read() {
        Map<String, List<String>> calls = new HashMap<>();
        BundledFiles.read(Seccomp.class, "syscalls.txt")
                .lines()
                .filter(line -> !line.startsWith("#"))
                .map(line -> List.of(line.split(" ", -1)))
                .forEach(fields -> calls.computeIfAbsent(fields.getFirst(), _ -> new ArrayList<>())
                        .addAll(fields.subList(1, fields.size())));
        return calls;
    }
}
