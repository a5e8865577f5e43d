package dev.reeve.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A page of the manual, read as far as tests need: its code blocks, links and headings. */
public record Page(Path file, String text) {
    private static final Pattern FENCED = Pattern.compile("(?ms)^( *)```(\\w*)\n(.*?)^\\1```$");
    private static final Pattern CODE = Pattern.compile("`[^`]*`");
    private static final Pattern LINK = Pattern.compile("]\\(([^)\\s]+)[^)]*\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)$");
    private static final Pattern SECTION = Pattern.compile("(?m)^(?=## )");
    private static final Pattern SERVICES = Pattern.compile("(?m)^services:");

    public static Page read(Path file) {
        try {
            return new Page(file, Files.readString(file));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    /** The README, the contributors' guide and all pages below {@code docs}. */
    public static List<Page> all() {
        return Stream.concat(
                        Stream.of(read(Path.of("README.md")), read(Path.of("CONTRIBUTING.md"))), below("docs").stream())
                .toList();
    }

    /** Each manifest of {@code examples}, as a page with itself and the commands of its comments. */
    public static List<Page> examples() {
        return below("examples", "reeve.yaml").stream()
                .map(example -> {
                    List<String> commands = example.text
                            .lines()
                            .filter(line -> line.startsWith("#   "))
                            .map(line -> line.substring(1))
                            .toList();
                    return new Page(
                            example.file,
                            "```yaml\n" + example.text + "```\n```sh\n" + String.join("\n", commands) + "\n```\n");
                })
                .toList();
    }

    /** The Markdown pages below a directory. */
    public static List<Page> below(String directory) {
        return below(directory, ".md");
    }

    private static List<Page> below(String directory, String ending) {
        try (Stream<Path> files = Files.walk(Path.of(directory))) {
            return files.filter(file -> file.toString().endsWith(ending))
                    .sorted()
                    .map(Page::read)
                    .toList();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private List<String> blocks(String language) {
        return FENCED.matcher(text)
                .results()
                .filter(block -> block.group(2).equals(language))
                .map(block -> block.group(3).indent(-block.group(1).length()))
                .toList();
    }

    /** The YAML blocks that have services. */
    public List<String> manifests() {
        return blocks("yaml").stream()
                .filter(block -> SERVICES.matcher(block).find())
                .toList();
    }

    /** The YAML blocks that begin with a comment that names this file. */
    public List<String> files(String name) {
        return blocks("yaml").stream()
                .filter(block -> block.startsWith("# " + name))
                .toList();
    }

    /** The lines of its shell blocks, and then those after a prompt in its transcripts. */
    public List<String> commands() {
        Stream<String> typed = blocks("console").stream()
                .flatMap(String::lines)
                .filter(line -> line.startsWith("$ "))
                .map(line -> line.substring(2));
        return Stream.concat(
                        blocks("sh").stream()
                                .flatMap(block -> block.replace("\\\n", "").lines()),
                        typed)
                .map(String::strip)
                .filter(line -> !line.isEmpty() && !line.startsWith("#"))
                .toList();
    }

    /** Where its links and pictures lead, but for other sites. */
    public List<String> links() {
        return LINK.matcher(CODE.matcher(prose()).replaceAll(""))
                .results()
                .map(link -> link.group(1))
                .filter(target -> !target.matches("[a-z]+:.*"))
                .toList();
    }

    /** As GitHub makes them of headings. */
    public Set<String> anchors() {
        Set<String> anchors = new HashSet<>();
        List<String> seen = new ArrayList<>();
        for (MatchResult heading : HEADING.matcher(prose()).results().toList()) {
            String name = heading.group(1)
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\p{L}\\p{N} _-]", "")
                    .replace(' ', '-');
            long earlier = seen.stream().filter(name::equals).count();
            anchors.add(earlier == 0 ? name : name + "-" + earlier);
            seen.add(name);
        }
        return anchors;
    }

    /** Splits the page before each second-level heading. The first part is the introduction. */
    public List<Page> sections() {
        return SECTION.splitAsStream(text).map(part -> new Page(file, part)).toList();
    }

    /** Its first line, without the leading {@code #} signs. */
    public String heading() {
        return text.lines().findFirst().orElse("").replaceFirst("^#+ ", "");
    }

    /** Whether a code span or a code block has this option or key as a whole word. */
    public boolean mentions(String name) {
        Pattern word = Pattern.compile("(?<![\\w-])" + Pattern.quote(name) + "(?![\\w-])");
        return Stream.concat(
                        FENCED.matcher(text).results(), CODE.matcher(prose()).results())
                .anyMatch(code -> word.matcher(code.group()).find());
    }

    private String prose() {
        return FENCED.matcher(text).replaceAll("");
    }
}
