package dev.reeve.base.http;

import dev.reeve.base.value.Durations;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.HttpStatus;

/** Turns an answer that is no success into an exception, which explains it and says whether to try again. */
record HttpErrors(Downloader.Advice advice, DownloadEnvironment environment) {
    private static final Duration SHORTEST_WAIT = Duration.ofMillis(500);
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);
    private static final String SECONDS = "\\d{1,12}";

    /** Docker Hub's {@code 100;w=21600}, or a number alone. */
    private static final Pattern QUOTA = Pattern.compile("(\\d{1,12})(?:\\s*;\\s*w=(\\d{1,12}))?");

    void expectSuccess(ClientResponse response, RemoteFile asked) throws IOException {
        int status = response.status();
        if (status == HttpStatus.SC_OK || status == HttpStatus.SC_PARTIAL_CONTENT) {
            return;
        }
        String text = ErrorText.of(response, environment::redact);
        String said = text.isEmpty() ? "" : " (" + text + ")";
        boolean redirected = !response.source().origin().equals(asked.origin());
        String summary =
                "status " + status + (redirected ? " from " + response.source().host() : "") + said;
        boolean loggedIn = advice.isLoggedIn().test(asked);
        String denial = summary + (loggedIn ? "; check " + advice.check() : "; it may need " + advice.login());
        if (status == HttpStatus.SC_UNAUTHORIZED) {
            throw new UnauthorizedException(
                    "cannot get " + asked + ": " + denial,
                    response.source(),
                    AuthChallenge.parse(response.headers("WWW-Authenticate")),
                    said);
        }
        Optional<Duration> pause = pauseAskedFor(response);
        if (status == HttpStatus.SC_TOO_MANY_REQUESTS || (status == HttpStatus.SC_FORBIDDEN && pause.isPresent())) {
            throw rateLimit(response, summary, pause, loggedIn);
        }
        if (status >= HttpStatus.SC_SERVER_ERROR || status == HttpStatus.SC_REQUEST_TIMEOUT) {
            throw pause.isPresent() && isLong(pause.get())
                    ? permanent(response, summary + "; it asks to try again in " + Durations.roughly(pause.get()))
                    : new HttpStatusException(
                            summary, status, status != HttpStatus.SC_NOT_IMPLEMENTED, pause.orElse(null));
        }
        throw permanent(
                response,
                switch (status) {
                    case HttpStatus.SC_FORBIDDEN -> redirected ? summary : denial;
                    case HttpStatus.SC_NOT_FOUND -> summary + "; check the name and the version";
                    default -> summary;
                });
    }

    /** A quota that is used up, with no word on when to return, lasts longer than any retry. */
    private HttpStatusException rateLimit(
            ClientResponse response, String summary, Optional<Duration> pause, boolean loggedIn) {
        boolean usedUp = pause.map(HttpErrors::isLong).orElse(isExhausted(response));
        String limit = quota(response);
        String raise = loggedIn ? "" : "; " + advice.login() + " may raise it";
        if (usedUp) {
            String wait =
                    pause.map(time -> " for another " + Durations.roughly(time)).orElse("");
            return permanent(response, summary + "; its rate limit" + limit + " is used up" + wait + raise);
        }
        String message = summary + "; rate limited" + (limit.isEmpty() ? "" : " at a limit" + limit);
        return new HttpStatusException(
                pause.isPresent() ? message : message + raise.replace("raise it", "raise the limit"),
                response.status(),
                true,
                pause.orElse(null));
    }

    /** Like " of 100 requests in 6h"; empty if the server does not say. */
    private static String quota(ClientResponse response) {
        Matcher quota = QUOTA.matcher(rateHeader(response, "Limit"));
        if (!quota.lookingAt()) {
            return "";
        }
        return " of " + quota.group(1) + " requests"
                + (quota.group(2) == null
                        ? ""
                        : " in " + Durations.roughly(Duration.ofSeconds(Long.parseLong(quota.group(2)))));
    }

    private static boolean isExhausted(ClientResponse response) {
        return rateHeader(response, "Remaining").matches("0(\\D.*)?");
    }

    private static String rateHeader(ClientResponse response, String name) {
        String standard = response.header("RateLimit-" + name);
        return standard.isEmpty() ? response.header("X-RateLimit-" + name) : standard;
    }

    /** By {@code Retry-After}, in seconds or as a date, or by the time at which an exhausted quota is reset. */
    private static Optional<Duration> pauseAskedFor(ClientResponse response) {
        Instant now = date(response.header("Date")).orElseGet(Instant::now);
        String after = response.header("Retry-After");
        String reset = response.header("X-RateLimit-Reset");
        Optional<Instant> until =
                after.matches(SECONDS) ? Optional.of(now.plusSeconds(Long.parseLong(after))) : date(after);
        if (until.isEmpty() && isExhausted(response) && reset.matches(SECONDS)) {
            until = Optional.of(Instant.ofEpochSecond(Long.parseLong(reset)));
        }
        return until.map(time -> Duration.between(now, time))
                .map(pause -> pause.compareTo(SHORTEST_WAIT) < 0 ? SHORTEST_WAIT : pause);
    }

    private static Optional<Instant> date(String text) {
        return Optional.ofNullable(DateUtils.parseStandardDate(text));
    }

    private static boolean isLong(Duration pause) {
        return pause.compareTo(LONGEST_WAIT) > 0;
    }

    private static HttpStatusException permanent(ClientResponse response, String message) {
        return new HttpStatusException(message, response.status(), false, null);
    }
}
