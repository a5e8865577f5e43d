package dev.reeve.agent.loop;

import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;

/** Gives other threads access to one part of the {@link AgentState}, by running their code on the loop. */
public record LoopRef<T>(EventLoop loop, Function<AgentState, T> part) {
    /** See {@link EventLoop.Query}. */
    public interface Query<T, V> {
        V run(T part) throws IOException;
    }

    public <V> V call(Query<T, V> query) throws InterruptedException {
        return loop.call((state, _) -> query.run(part.apply(state)));
    }

    public void execute(Consumer<T> task) throws InterruptedException {
        loop.execute((state, _) -> task.accept(part.apply(state)));
    }

    public void submit(Consumer<T> task) {
        loop.submit((state, _) -> task.accept(part.apply(state)));
    }
}
