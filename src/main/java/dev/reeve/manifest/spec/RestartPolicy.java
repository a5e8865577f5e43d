package dev.reeve.manifest.spec;

import java.util.List;

/**
 * Whether a run that ended by itself is followed by another.
 *
 * @param limit how many failures in a row are retried; 0 for any number
 */
public record RestartPolicy(Mode mode, int limit) {
    public static final RestartPolicy SERVICE_DEFAULT = new RestartPolicy(Mode.ON_FAILURE, 0);
    public static final RestartPolicy JOB_DEFAULT = new RestartPolicy(Mode.ONCE, 0);

    private static final int MAX_LIMIT = 1_000_000;

    public enum Mode {
        NO,
        /** As {@link #NO}, but a launch that never reached the program is tried again. */
        ONCE,
        ON_FAILURE,
        ALWAYS,
        UNLESS_STOPPED
    }

    public static RestartPolicy parse(String text) {
        String folded = Values.fold(text);
        if (folded.startsWith("on-failure:")) {
            return new RestartPolicy(
                    Mode.ON_FAILURE, Values.integer(folded.substring("on-failure:".length()), 0, MAX_LIMIT));
        }
        String keyword = Values.keyword(
                folded.equals("false") ? "no" : text, List.of("no", "on-failure", "always", "unless-stopped"));
        return new RestartPolicy(Values.keyword(keyword.replace('-', '_'), Mode.class), 0);
    }

    public boolean afterSuccess() {
        return mode == Mode.ALWAYS || mode == Mode.UNLESS_STOPPED;
    }

    public boolean afterFailure() {
        return mode != Mode.NO && mode != Mode.ONCE;
    }

    public boolean afterFailedLaunch() {
        return mode != Mode.NO;
    }

    @Override
    public String toString() {
        return Values.name(mode == Mode.ONCE ? Mode.NO : mode).replace('_', '-') + (limit == 0 ? "" : ":" + limit);
    }
}
