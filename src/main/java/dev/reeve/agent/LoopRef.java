package dev.reeve.agent;

import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;

/** Gives other threads access to one part of the {@link AgentState}, by running their code on the loop. */
final class LoopRef<T> {
    /** See {@link EventLoop.Question}. */
    interface Query<T, V> {
        V ask(T part) throws IOException;
    }

    private final EventLoop loop;
    private final Function<AgentState, T> part;

    LoopRef(EventLoop loop, Function<AgentState, T> part) {
        this.loop = loop;
        this.part = part;
    }

    <V> V ask(Query<T, V> query) throws InterruptedException {
        return loop.ask((state, _) -> query.ask(part.apply(state)));
    }

    void tell(Consumer<T> task) {
        loop.tell((state, _) -> task.accept(part.apply(state)));
    }
}
