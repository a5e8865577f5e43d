package dev.reeve.manifest.spec;

import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The platform that an image's programs run on. The operating system is always Linux. {@code variant} may be empty. */
public record Platform(String architecture, String variant) {
    public static final String NO_WEBASSEMBLY =
            "Reeve has no WebAssembly runtime. Build the service as a Linux image, or run it elsewhere.";

    private static final Map<String, String> OTHER_NAMES =
            Map.of("x86_64", "amd64", "x86-64", "amd64", "aarch64", "arm64", "i386", "386");
    private static final Map<String, String> USUAL_VARIANTS = Map.of("amd64", "v1", "arm", "v7", "arm64", "v8");
    private static final Pattern LEVEL = Pattern.compile("v(\\d)(?:\\.(\\d))?");
    private static final int UNFIT = Integer.MAX_VALUE;

    /** Reads {@code linux/ARCHITECTURE[/VARIANT]}, or the architecture alone. */
    public static Platform parse(String text) {
        String folded = Values.normalize(text);
        Values.rejectIf(folded.matches("wasi.*|.*/wasm.*"), NO_WEBASSEMBLY);
        String[] parts = folded.replaceFirst("^linux/", "").split("/", -1);
        boolean isLinux = folded.matches("linux/[\\w-]+(/[\\w.]+)?|(?!linux$|windows$)[\\w-]+");
        Values.require(isLinux, text, "is not a Linux platform, like linux/amd64 or linux/arm/v7.");
        return new Platform(OTHER_NAMES.getOrDefault(parts[0], parts[0]), parts.length == 2 ? parts[1] : "");
    }

    /** Whether an image that is built for {@code offered} runs on this platform. */
    public boolean accepts(Platform offered) {
        return rank(offered) != UNFIT;
    }

    /**
     * Lower is better. The order is containerd's: the same platform, then older variants, then the 32-bit architecture.
     * Last comes the same architecture where one of the two names no variant, since the two may then be compatible.
     */
    public int rank(Platform offered) {
        List<Platform> fitting = normalized().fitting();
        if (fitting.contains(offered.normalized())) {
            return fitting.indexOf(offered.normalized());
        }
        boolean unstated = variant.isEmpty() || offered.variant.isEmpty();
        return unstated && hasArchitectureOf(offered) ? fitting.size() : UNFIT;
    }

    public boolean hasArchitectureOf(Platform other) {
        return normalized().architecture.equals(other.normalized().architecture);
    }

    /** Uses the canonical spelling, and fills in the default variant. */
    public Platform normalized() {
        String name = OTHER_NAMES.getOrDefault(Values.normalize(architecture), Values.normalize(architecture));
        String level = Values.normalize(variant).replaceFirst("^(?=\\d)", "v").replaceFirst("\\.0$", "");
        return switch (name) {
            case "armhf" -> new Platform("arm", "v7");
            case "armel" -> new Platform("arm", "v6");
            case "386" -> new Platform(name, "");
            default -> new Platform(name, level.isEmpty() ? USUAL_VARIANTS.getOrDefault(name, "") : level);
        };
    }

    /** The platforms whose images a normalised platform can run, best first. */
    private List<Platform> fitting() {
        List<Platform> all = new ArrayList<>(List.of(this));
        Matcher level = LEVEL.matcher(variant);
        if (!level.matches()) {
            return all;
        }
        int major = Integer.parseInt(level.group(1));
        int minor = level.group(2) == null ? 0 : Integer.parseInt(level.group(2));
        switch (architecture) {
            case "amd64" -> {
                addDescending(all, "amd64", "v", major, 1);
                all.add(new Platform("386", ""));
            }
            case "arm" -> addDescending(all, "arm", "v", major, 5);
            case "arm64" -> {
                if (major == 9) {
                    addDescending(all, "arm64", "v9.", minor, 0);
                }
                // v9.0 includes all features of v8.5.
                addDescending(all, "arm64", "v8.", major == 9 ? minor + 5 : minor, 0);
                addDescending(all, "arm", "v", 8, 5);
            }
            default -> {}
        }
        return all;
    }

    private static void addDescending(List<Platform> all, String architecture, String prefix, int from, int to) {
        for (int level = from; level >= to; level--) {
            all.add(new Platform(architecture, prefix + level).normalized());
        }
    }

    @Override
    public String toString() {
        return "linux/" + architecture + (variant.isEmpty() ? "" : "/" + variant);
    }
}
