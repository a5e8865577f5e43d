package dev.reeve.api.graphql;

import dev.reeve.api.logs.StreamSink;
import graphql.ExecutionResult;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;

/**
 * Adapts a subscription to the library's reactive streams, on one thread. Each item is resolved and written before the
 * next is read, so nothing is buffered and demand need not be counted.
 */
final class SubscriptionPublisher implements Subscriber<Object>, Subscription {
    interface Source<T> {
        void feed(StreamSink<T> items) throws IOException, InterruptedException;
    }

    private final StreamSink<GraphqlResponse> answers;
    private @Nullable IOException readerGone;
    private @Nullable Throwable failure;

    SubscriptionPublisher(StreamSink<GraphqlResponse> answers) {
        this.answers = answers;
    }

    <T> Publisher<T> publish(Source<T> source) {
        return library -> {
            library.onSubscribe(this);
            StreamSink<T> resolver = item -> {
                library.onNext(item);
                expectReader();
            };
            try {
                source.feed(StreamSink.of(resolver, answers::caughtUp));
            } catch (IOException | InterruptedException | RuntimeException ended) {
                failure = ended;
            }
        };
    }

    void drain(Publisher<?> results) throws IOException, InterruptedException {
        results.subscribe(this);
        expectReader();
        if (failure instanceof InterruptedException || Thread.interrupted()) {
            throw new InterruptedException();
        }
        if (failure != null) {
            answers.accept(
                    GraphqlResponse.of(List.of(GraphqlErrors.builder(failure).build())));
        }
    }

    private void expectReader() throws IOException {
        if (readerGone != null) {
            throw readerGone;
        }
    }

    @Override
    public void onSubscribe(Subscription subscription) {
        subscription.request(Long.MAX_VALUE);
    }

    @Override
    public void onNext(Object result) {
        try {
            answers.accept(GraphqlResponse.of((ExecutionResult) result));
        } catch (IOException gone) {
            readerGone = gone;
        }
    }

    @Override
    public void onError(Throwable cause) {
        failure = cause;
    }

    @Override
    public void onComplete() {}

    @Override
    public void request(long count) {}

    @Override
    public void cancel() {}
}
