package dev.reeve.base.download;

import dev.reeve.base.value.Values;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One challenge of a {@code WWW-Authenticate} header, by RFC 9110, section 11. The scheme and the parameters' names are
 * in lower case. HttpClient's parser is not used, because it refuses a scheme without parameters before another.
 */
public record AuthChallenge(String scheme, Map<String, String> parameters) {
    private static final String TOKEN = "[-!#$%&'*+.^_`|~0-9A-Za-z]++";

    /** The text between the commas that are outside quoted strings. */
    private static final Pattern ELEMENT = Pattern.compile("(?:[^,\"]++|\"(?:[^\"\\\\]++|\\\\.)*+\"?)++");

    private static final Pattern SCHEME = Pattern.compile("(" + TOKEN + ")(?:\\s++(?!=)(.*))?");

    /** Some servers leave a URL without quotes, so a bare value may be more than a token. */
    private static final Pattern PARAMETER = Pattern.compile(
            "\\G\\s*+(" + TOKEN + ")\\s*+=\\s*+(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^\\s\"=][^\\s\"]*+))");

    /** Returns every challenge, in order. Malformed parts and token68 values are skipped. */
    public static List<AuthChallenge> parse(List<String> headers) {
        List<AuthChallenge> challenges = new ArrayList<>();
        for (String header : headers) {
            for (Matcher element = ELEMENT.matcher(header); element.find(); ) {
                String rest = element.group().strip();
                Matcher scheme = SCHEME.matcher(rest);
                if (scheme.matches()) {
                    challenges.add(new AuthChallenge(Values.normalize(scheme.group(1)), new HashMap<>()));
                    rest = scheme.group(2) == null ? "" : scheme.group(2);
                }
                for (Matcher parameter = PARAMETER.matcher(rest); !challenges.isEmpty() && parameter.find(); ) {
                    String value = parameter.group(2) == null
                            ? parameter.group(3)
                            : parameter.group(2).replaceAll("\\\\(.)", "$1");
                    challenges.getLast().parameters().putIfAbsent(Values.normalize(parameter.group(1)), value);
                }
            }
        }
        return challenges;
    }

    /** Returns an empty string if the parameter is absent. */
    public String parameter(String name) {
        return parameters.getOrDefault(name, "");
    }
}
