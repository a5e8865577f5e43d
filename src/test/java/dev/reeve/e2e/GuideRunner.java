package dev.reeve.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.reeve.docs.Page;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Follows a page of {@code docs/guides} from top to bottom. A test names each command by its beginning, and the line
 * from the page is what runs. The test therefore fails if the page gains, loses or reorders a command.
 */
final class GuideRunner {
    private final Page page;
    private final Deque<String> steps;

    GuideRunner(String name) {
        this(name, _ -> true);
    }

    /** Follows only the sections with these headings, for a page that has several walk-throughs. */
    GuideRunner(String name, Predicate<String> headings) {
        Page whole = Page.read(Checkout.SOURCES.resolve("docs/guides/" + name + ".md"));
        page = new Page(
                whole.file(),
                whole.sections().stream()
                        .filter(section -> headings.test(section.heading()))
                        .map(Page::text)
                        .collect(Collectors.joining()));
        steps = new ArrayDeque<>(page.commands());
    }

    String manifest() {
        return only(page.manifests());
    }

    String file(String name) {
        return only(page.files(name));
    }

    private static String only(List<String> blocks) {
        assertThat(blocks).hasSize(1);
        return blocks.getFirst();
    }

    /** Takes the next command, for a test that must change or repeat it. */
    String nextCommand(String beginning) {
        assertThat(steps.peek()).as("the next command of %s", page.file()).startsWith(beginning);
        return steps.remove();
    }

    /** Takes all remaining commands as one script, for commands that share a shell's variables. */
    String script() {
        String script = "set -e\n" + String.join("\n", steps);
        steps.clear();
        return script;
    }

    /** Runs the next command, which must succeed. */
    TestProcess run(TestBox machine, String beginning) {
        return startLine(machine, nextCommand(beginning)).exits(0);
    }

    /** Skips a command that would install a daemon in this machine's systemd. */
    void skipInstall(String daemon) {
        nextCommand("reeve " + daemon + " install");
    }

    void expectEnd() {
        assertThat(steps).as("commands of %s that were not run", page.file()).isEmpty();
    }

    /** Starts a line as a user's shell would. */
    static TestProcess startLine(TestBox machine, String line) {
        return machine.start(
                "bash",
                "-c",
                "set -o pipefail; umask 022; reeve() { \"$0\" \"$@\"; }; " + line,
                machine.launcher.toString());
    }

    /** Replaces {@code old}, which must occur in the text. */
    static String replaceExisting(String text, String old, String replacement) {
        assertThat(text).contains(old);
        return text.replace(old, replacement);
    }
}
