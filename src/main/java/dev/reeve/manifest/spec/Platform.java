package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.util.Map;

/** What an image's programs run on. The system is always Linux. {@code variant} is empty for any. */
public record Platform(String architecture, String variant) {
    private static final Map<String, String> OTHER_NAMES =
            Map.of("x86_64", "amd64", "x86-64", "amd64", "aarch64", "arm64", "i386", "386");

    /** Reads {@code linux/ARCHITECTURE[/VARIANT]}, or the architecture alone. */
    public static Platform parse(String text) {
        String folded = Values.fold(text);
        if (folded.matches("wasi.*|.*/wasm.*")) {
            throw new InvalidValueException(
                    "Reeve has no WebAssembly runtime. Build the service as a Linux image, or run it elsewhere.");
        }
        String[] parts = folded.replaceFirst("^linux/", "").split("/", -1);
        if (!folded.matches("linux/[\\w-]+(/[\\w.]+)?|(?!linux$|windows$)[\\w-]+")) {
            throw new InvalidValueException(
                    Values.quote(text) + " is not a Linux platform, like linux/amd64 or linux/arm/v7.");
        }
        return new Platform(OTHER_NAMES.getOrDefault(parts[0], parts[0]), parts.length == 2 ? parts[1] : "");
    }

    /** Whether an image that is made for {@code offered} is what this asks for. */
    public boolean accepts(Platform offered) {
        return architecture.equals(offered.architecture)
                && (variant.isEmpty() || variant.equals(offered.variant) || (offered.isBaseline() && isBaseline()));
    }

    /** Whether every machine of its architecture can run it. */
    @JsonIgnore
    public boolean isBaseline() {
        return variant.isEmpty() || (architecture + variant).matches("amd64v1|arm64v8");
    }

    @Override
    public String toString() {
        return "linux/" + architecture + (variant.isEmpty() ? "" : "/" + variant);
    }
}
