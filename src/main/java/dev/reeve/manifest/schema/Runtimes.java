package dev.reeve.manifest.schema;

/** The runtimes that a key applies to. With another one, {@code reason} is an error if {@code refused}, or a warning. */
public record Runtimes(boolean process, boolean image, boolean refused, String reason) {
    static final Runtimes ALL = new Runtimes(true, true, false, "");
    public static final Runtimes PROCESS = process("This key is for a process, and the service has an image.");
    public static final Runtimes IMAGE =
            image("Reeve cannot honour this key for a process. To isolate one from its host, use 'sandbox'.");
    public static final Runtimes IMAGE_ELSE_IGNORED = imageElseIgnored("it has no meaning for a process.");

    public static Runtimes process(String refusal) {
        return new Runtimes(true, false, true, refusal);
    }

    public static Runtimes image(String refusal) {
        return new Runtimes(false, true, true, refusal);
    }

    public static Runtimes imageElseIgnored(String warning) {
        return new Runtimes(false, true, false, warning);
    }

    static Runtimes none(boolean refused, String reason) {
        return new Runtimes(false, false, refused, reason);
    }

    boolean includes(boolean usesImage) {
        return usesImage ? image : process;
    }

    /** The sentence that follows a key's description. */
    String describe() {
        return process == image ? "" : process ? " Only for host processes." : " Only for containers and microVMs.";
    }
}
