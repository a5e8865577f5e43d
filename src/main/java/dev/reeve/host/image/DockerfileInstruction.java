package dev.reeve.host.image;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One instruction of a Dockerfile. Lines count from 1, and the keyword is in upper case. The flags are the leading
 * words that begin with {@code --}. The arguments are the other words, with their quotes.
 */
record DockerfileInstruction(int line, String keyword, List<String> flags, List<String> arguments, boolean hasHeredoc) {
    private static final Pattern ESCAPE_DIRECTIVE = Pattern.compile("(?i)#\\s*escape\\s*=\\s*`");
    private static final Pattern DIRECTIVE = Pattern.compile("#\\s*\\w+\\s*=.*");
    private static final Pattern WORD = Pattern.compile("(?:[^\\s\"']++|\"(?:[^\"\\\\]++|\\\\.)*+\"|'[^']*+'|[\"'])++");
    private static final Pattern HEREDOC = Pattern.compile("\\d*<<(-?)([^<]*)");

    /** Splits a Dockerfile into instructions. Validation is left to Buildah. */
    static List<DockerfileInstruction> parse(String text) {
        List<String> lines = text.lines().toList();
        Stream<String> directives = lines.stream().map(String::strip).takeWhile(DIRECTIVE.asMatchPredicate());
        String escape = directives.anyMatch(ESCAPE_DIRECTIVE.asMatchPredicate()) ? "`" : "\\";
        List<DockerfileInstruction> instructions = new ArrayList<>();
        StringBuilder joined = new StringBuilder();
        int first = 0;
        int next = 0;
        while (next < lines.size()) {
            String line = lines.get(next++).stripTrailing();
            if (line.isEmpty() || line.stripLeading().startsWith("#")) {
                continue;
            }
            first = joined.isEmpty() ? next : first;
            boolean continues = line.endsWith(escape);
            joined.append(line, 0, line.length() - (continues ? 1 : 0));
            List<String> words = continues && next < lines.size()
                    ? List.of()
                    : WORD.matcher(joined).results().map(MatchResult::group).toList();
            if (!words.isEmpty()) {
                int end = endOfHeredocs(words, lines, next);
                instructions.add(of(first, words, end > next));
                next = end;
                joined.setLength(0);
            }
        }
        return instructions;
    }

    private static DockerfileInstruction of(int line, List<String> words, boolean hasHeredoc) {
        List<String> flags =
                words.stream().skip(1).takeWhile(word -> word.startsWith("--")).toList();
        return new DockerfileInstruction(
                line,
                words.getFirst().toUpperCase(Locale.ROOT),
                flags.stream().map(DockerfileInstruction::unquoted).toList(),
                words.subList(1 + flags.size(), words.size()),
                hasHeredoc);
    }

    /** Returns the index of the line after the heredocs. An unterminated {@code <<} is shell syntax, like a shift. */
    private static int endOfHeredocs(List<String> words, List<String> lines, int start) {
        if (!words.getFirst().matches("(?i)RUN|COPY|ADD|ONBUILD")) {
            return start;
        }
        int end = start;
        for (int i = 1; i < words.size(); i++) {
            Matcher heredoc = HEREDOC.matcher(words.get(i));
            if (!heredoc.matches()) {
                continue;
            }
            String name =
                    unquoted(heredoc.group(2).isEmpty() && i + 1 < words.size() ? words.get(i + 1) : heredoc.group(2));
            boolean stripsTabs = !heredoc.group(1).isEmpty();
            int last = end;
            while (last < lines.size()
                    && !name.equals(stripsTabs ? lines.get(last).replaceFirst("^\t+", "") : lines.get(last))) {
                last++;
            }
            if (name.isEmpty() || last == lines.size()) {
                return end;
            }
            end = last + 1;
        }
        return end;
    }

    static String unquoted(String word) {
        return word.replaceAll("[\"']", "");
    }

    /** Returns the value of {@code --NAME=VALUE}, or an empty string for a bare {@code --NAME}. */
    Optional<String> flag(String name) {
        return valuesOf(flags.stream(), "--" + name).findFirst();
    }

    /** Returns the values of one option across all {@code --mount} flags. */
    Stream<String> mountOption(String name) {
        return valuesOf(valuesOf(flags.stream(), "--mount").flatMap(mount -> Stream.of(mount.split(",", -1))), name);
    }

    boolean hasWritableBind() {
        return valuesOf(flags.stream(), "--mount")
                .map(mount -> List.of(mount.split(",", -1)))
                .filter(options -> options.stream().noneMatch(option -> option.matches("type=(?!bind$).*")))
                .anyMatch(options -> options.stream().anyMatch(option -> option.matches("(rw|readwrite)(=true)?")));
    }

    private static Stream<String> valuesOf(Stream<String> assignments, String name) {
        return assignments
                .map(assignment -> assignment.split("=", 2))
                .filter(parts -> parts[0].equals(name))
                .map(parts -> parts.length == 2 ? parts[1] : "");
    }
}
