package dev.reeve.site;

/**
 * News of one node.
 *
 * @param node its name, after those of its parents and a slash each
 * @param seconds how long the step took; 0 for a note
 */
public record NodeReport(String node, Step step, Result result, String message, double seconds) {
    public enum Step {
        CREATE,
        VERIFY,
        DESTROY
    }

    public enum Result {
        /** The step goes on. */
        NOTE,
        OK,
        FAILED,
        /** Its parent failed. */
        SKIPPED
    }

    NodeReport below(String parent) {
        return new NodeReport(parent + "/" + node, step, result, message, seconds);
    }
}
