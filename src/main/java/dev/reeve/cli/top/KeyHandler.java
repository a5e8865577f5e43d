package dev.reeve.cli.top;

import dev.reeve.api.ChangeResult;
import dev.reeve.base.value.Values;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Handles key presses, and the prompt line at the bottom of the screen. */
final class KeyHandler {
    private static final String HELP = "s start  x stop  r restart  / filter  o order  q quit";
    private static final String ESCAPE = "\033";
    private static final String CTRL_C = "\003";
    private static final int PAGE = 10;

    private final TopModel model;
    private final Consumer<ServiceAction> actions;
    private @Nullable ServiceAction unconfirmed;
    private boolean filtering;
    private boolean quit;
    private String message = "";

    KeyHandler(TopModel model, Consumer<ServiceAction> actions) {
        this.model = model;
        this.actions = actions;
    }

    String line() {
        if (filtering) {
            return "Filter: " + model.filter() + "_";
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
        ServiceAction asked = unconfirmed;
        unconfirmed = null;
        message = "";
        if (key.equals(CTRL_C)) {
            quit();
        } else if (filtering) {
            type(key);
        } else if (asked == null) {
            command(key);
        } else if (key.equals("y")) {
            submit(asked);
        }
    }

    private void command(String key) {
        switch (key) {
            case "q" -> quit();
            case "k", "\033[A" -> model.move(-1);
            case "j", "\033[B" -> model.move(1);
            case "\033[5~" -> model.move(-PAGE);
            case "\033[6~" -> model.move(PAGE);
            case "g", "\033[H", "\033[1~" -> model.move(-model.rows().size());
            case "G", "\033[F", "\033[4~" -> model.move(model.rows().size());
            case "o" -> model.nextOrder();
            case "/" -> filtering = true;
            case ESCAPE -> model.filter("");
            case "s" -> actionOnSelected(ServiceAction.Verb.START).ifPresent(this::submit);
            case "x" -> confirm(ServiceAction.Verb.STOP, "Stop");
            case "r" -> confirm(ServiceAction.Verb.RESTART, "Restart");
            default -> {}
        }
    }

    private void type(String key) {
        String text = model.filter();
        filtering = !key.equals("\r") && !key.equals(ESCAPE);
        switch (key) {
            case ESCAPE -> model.filter("");
            case "\177", "\b" -> model.filter(text.substring(0, Math.max(0, text.length() - 1)));
            default -> model.filter(Character.isISOControl(key.charAt(0)) ? text : text + key);
        }
    }

    private Optional<ServiceAction> actionOnSelected(ServiceAction.Verb verb) {
        return model.selected().map(service -> new ServiceAction(verb, service.project(), service.name()));
    }

    private void confirm(ServiceAction.Verb verb, String label) {
        actionOnSelected(verb).ifPresent(action -> ask(action, label + " " + action.service() + "?"));
    }

    private void ask(ServiceAction action, String question) {
        unconfirmed = action;
        filtering = false;
        message = question + " y/n";
    }

    private void submit(ServiceAction action) {
        message = action.verb().doing + " " + action.service() + "...";
        actions.accept(action);
    }

    void finished(ServiceAction action, ChangeResult outcome) {
        show(outcome.failures().stream()
                .findFirst()
                .map(failure -> failure.name() + " " + failure.reason())
                .orElse(action.verb().done + " " + action.service() + "."));
    }

    void refused(ServiceAction action, String why, List<String> dependents) {
        if (dependents.isEmpty()) {
            show(why);
        } else if (unconfirmed == null) {
            ask(
                    new ServiceAction(ServiceAction.Verb.FORCE_STOP, action.project(), action.service()),
                    action.service() + " is needed by " + Values.listAbbreviated(dependents) + ". Stop it anyway?");
        }
    }

    /** A message never replaces a question, because the next key would still answer it. */
    private void show(String text) {
        if (unconfirmed == null) {
            message = text;
        }
    }
}
