package dev.reeve.agent.loop;

import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;

/** Gives other threads access to one part of the {@link AgentState}, by running their code on the loop. */
public final class LoopRef<T> {
    /** See {@link EventLoop.Query}. */
    public interface Query<T, V> {
        V ask(T part) throws IOException;
    }

    private final EventLoop loop;
    private final Function<AgentState, T> part;

    LoopRef(EventLoop loop, Function<AgentState, T> part) {
        this.loop = loop;
        this.part = part;
    }

    public <V> V call(Query<T, V> query) throws InterruptedException {
        return loop.call((state, _) -> query.ask(part.apply(state)));
    }

    public void submit(Consumer<T> task) {
        loop.submit((state, _) -> task.accept(part.apply(state)));
    }
}
