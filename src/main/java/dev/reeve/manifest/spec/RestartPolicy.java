package dev.reeve.manifest.spec;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.reeve.base.value.Values;
import java.util.List;

/** Whether a run that ended by itself is restarted. {@code limit} counts failures in a row; 0 means no limit. */
public record RestartPolicy(
        Mode mode,
        int limit,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean rerunsAtUp) {
    public static final RestartPolicy NEVER = new RestartPolicy(Mode.NO, 0);
    public static final RestartPolicy SERVICE_DEFAULT = new RestartPolicy(Mode.ON_FAILURE, 0);
    public static final RestartPolicy JOB_DEFAULT = new RestartPolicy(Mode.ONCE, 0);

    public static final List<String> KEYWORDS = List.of("no", "on-failure", "always", "unless-stopped");

    private static final int MAX_LIMIT = 1_000_000;

    public enum Mode {
        NO,
        /** As {@link #NO}, but a launch that never reached the program is tried again. */
        ONCE,
        ON_FAILURE,
        ALWAYS,
        UNLESS_STOPPED
    }

    public enum Rerun {
        /** A boot runs it again, and an {@code up} leaves it completed. */
        BOOT,
        /** As in Compose: each {@code up} runs it, and a boot leaves it as it ended. */
        UP
    }

    public RestartPolicy {
        rerunsAtUp = rerunsAtUp && mode != Mode.ALWAYS && mode != Mode.UNLESS_STOPPED; // those never end
    }

    public RestartPolicy(Mode mode, int limit) {
        this(mode, limit, false);
    }

    public RestartPolicy with(Rerun when) {
        return new RestartPolicy(mode, limit, when == Rerun.UP);
    }

    public Rerun rerun() {
        return rerunsAtUp ? Rerun.UP : Rerun.BOOT;
    }

    public static RestartPolicy parse(String text) {
        String folded = Values.normalize(text);
        if (folded.startsWith("on-failure:")) {
            return new RestartPolicy(
                    Mode.ON_FAILURE, Values.integer(folded.substring("on-failure:".length()), 0, MAX_LIMIT));
        }
        String keyword = Values.keyword(folded.equals("false") ? "no" : text, KEYWORDS);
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
