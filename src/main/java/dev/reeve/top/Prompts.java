package dev.reeve.top;

import dev.reeve.api.Outcome;
import dev.reeve.manifest.spec.Values;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What keys do, and the line at the bottom that asks and answers. */
final class Prompts {
    private static final String HELP = "s start  x stop  r restart  / filter  o order  q quit";
    private static final String CTRL_C = "\003";
    private static final int PAGE = 10;

    private final Board board;
    private final Consumer<Order> orders;
    private @Nullable Order unconfirmed;
    private boolean filtering;
    private boolean quit;
    private String message = "";

    Prompts(Board board, Consumer<Order> orders) {
        this.board = board;
        this.orders = orders;
    }

    String line() {
        if (filtering) {
            return "Filter: " + board.filter() + "_";
        }
        return message.isEmpty() ? HELP : message;
    }

    void quit() {
        quit = true;
    }

    boolean hasQuit() {
        return quit;
    }

    void press(String key) {
        Order asked = unconfirmed;
        unconfirmed = null;
        message = "";
        if (key.equals(CTRL_C)) {
            quit();
        } else if (filtering) {
            type(key);
        } else if (asked == null) {
            command(key);
        } else if (key.equals("y")) {
            give(asked);
        }
    }

    private void command(String key) {
        switch (key) {
            case "q" -> quit();
            case "k", "\033[A" -> board.move(-1);
            case "j", "\033[B" -> board.move(1);
            case "\033[5~" -> board.move(-PAGE);
            case "\033[6~" -> board.move(PAGE);
            case "g", "\033[H", "\033[1~" -> board.move(-board.rows().size());
            case "G", "\033[F", "\033[4~" -> board.move(board.rows().size());
            case "o" -> board.nextOrder();
            case "/" -> filtering = true;
            case Keys.ESCAPE -> board.filter("");
            case "s" -> about(Order.Verb.START).ifPresent(this::give);
            case "x" -> about(Order.Verb.STOP).ifPresent(order -> ask(order, "Stop " + order.service() + "?"));
            case "r" -> about(Order.Verb.RESTART).ifPresent(order -> ask(order, "Restart " + order.service() + "?"));
            default -> {}
        }
    }

    private void type(String key) {
        String text = board.filter();
        filtering = !key.equals("\r") && !key.equals(Keys.ESCAPE);
        switch (key) {
            case Keys.ESCAPE -> board.filter("");
            case "\177", "\b" -> board.filter(text.substring(0, Math.max(0, text.length() - 1)));
            default -> board.filter(Character.isISOControl(key.charAt(0)) ? text : text + key);
        }
    }

    private Optional<Order> about(Order.Verb verb) {
        return board.selected().map(service -> new Order(verb, service.project(), service.name()));
    }

    private void ask(Order order, String question) {
        unconfirmed = order;
        filtering = false;
        message = question + " y/n";
    }

    private void give(Order order) {
        message = order.verb().doing + " " + order.service() + "...";
        orders.accept(order);
    }

    void concluded(Order order, Outcome outcome) {
        tell(outcome.failures().stream()
                .findFirst()
                .map(failure -> failure.name() + " " + failure.reason())
                .orElse(order.verb().done + " " + order.service() + "."));
    }

    void refused(Order order, String why, List<String> dependents) {
        if (dependents.isEmpty()) {
            tell(why);
        } else if (unconfirmed == null) {
            ask(
                    new Order(Order.Verb.FORCE_STOP, order.project(), order.service()),
                    order.service() + " is needed by " + Values.some(dependents) + ". Stop it all the same?");
        }
    }

    /** News never takes the place of a question, which the next key would still answer. */
    private void tell(String news) {
        if (unconfirmed == null) {
            message = news;
        }
    }
}
