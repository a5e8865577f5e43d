package dev.reeve.server.site;

/**
 * The progress or result of a step on one node.
 *
 * @param node the node's path in the site, like {@code parent/child}
 * @param seconds how long the step took; 0 for a note
 */
public record SiteNodeReport(String node, Step step, Result result, String message, double seconds) {
    public enum Step {
        CREATE,
        VERIFY,
        DESTROY
    }

    public enum Result {
        /** A progress message. */
        NOTE,
        OK,
        FAILED,
        /** Its parent failed. */
        SKIPPED
    }

    SiteNodeReport below(String parent) {
        return new SiteNodeReport(parent + "/" + node, step, result, message, seconds);
    }
}
