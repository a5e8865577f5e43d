package dev.reeve.server.site;

/**
 * News of one node.
 *
 * @param node its name, after those of its parents and a slash each
 * @param seconds how long the step took; 0 for a note
 */
public record SiteNodeReport(String node, Step step, Result result, String message, double seconds) {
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

    SiteNodeReport below(String parent) {
        return new SiteNodeReport(parent + "/" + node, step, result, message, seconds);
    }
}
