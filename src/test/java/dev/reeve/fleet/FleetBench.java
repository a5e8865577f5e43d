package dev.reeve.fleet;

import dev.reeve.api.AgentApi;
import dev.reeve.api.Outcome;
import dev.reeve.json.Json;
import dev.reeve.lifecycle.InstanceId;
import dev.reeve.lifecycle.Order;
import dev.reeve.manifest.ServerAddress;
import dev.reeve.realm.Tasks;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Assignment;
import dev.reeve.wire.Message;
import dev.reeve.wire.Standing;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;

/** The simulated nodes and the operator of {@code bench/fleet}. It prints its figures as JSON. */
final class FleetBench {
    private static final int REPLICAS = 20;
    private static final int INSTANCES_PER_NODE = 10;
    private static final int CALLERS = 16;
    private static final int QUIET_APPLIES = 300;
    private static final String SERVICES =
            "{web: {image: 'registry.example/web:1', scale: %d, mem_limit: 64m, environment: {ROUND: '%d'}}}";

    record Figures(
            double joinSeconds,
            double deliverSeconds,
            double runSeconds,
            double serverCpuSeconds,
            double medianMillis,
            double worstMillis) {}

    private final Administrator admin;
    private final ProcessHandle server;
    private final List<SimulatedNode> nodes = new CopyOnWriteArrayList<>();
    private final Map<InstanceId, Long> deliveredAt = new ConcurrentHashMap<>();
    private final Map<InstanceId, Long> orderedAt = new ConcurrentHashMap<>();

    private FleetBench(Administrator admin, ProcessHandle server) {
        this.admin = admin;
        this.server = server;
    }

    /** Takes the server's home, its PID, and the number of nodes. */
    public static void main(String[] arguments) throws IOException, InterruptedException {
        FleetBench bench = new FleetBench(
                new Administrator(Path.of(arguments[0]), ServerAddress.parse("127.0.0.1")),
                ProcessHandle.of(Long.parseLong(arguments[1])).orElseThrow());
        System.out.println(Json.write(bench.run(Integer.parseInt(arguments[2]))));
    }

    private Figures run(int size) throws IOException, InterruptedException {
        long began = System.nanoTime();
        Tasks.each(IntStream.range(0, size).boxed().toList(), CALLERS, number -> {
            SimulatedNode node = admin.enrol("n" + number).observed(this::note);
            node.connect(admin.server());
            nodes.add(node);
        });
        double joinSeconds = secondsSince(began, System.nanoTime());
        int projects = size * INSTANCES_PER_NODE / REPLICAS;
        // The same work at any size warms both JVMs up.
        for (int done = 0; done < 500; done += projects) {
            List<Ask.Up> warming = asks("warm", projects);
            apply(warming);
            Tasks.each(warming, CALLERS, ask -> admin.call(new Ask.Down(ask.project(), false), Outcome.class));
        }

        List<Ask.Up> asks = asks("p", projects);
        Duration cpu = cpu();
        began = System.nanoTime();
        apply(asks);
        double deliverSeconds = secondsSince(began, Collections.max(deliveredAt.values()));
        double runSeconds = secondsSince(began, Collections.max(orderedAt.values()));
        awaitRunning(asks);
        double cpuSeconds = cpu().minus(cpu).toMillis() / 1e3;

        double[] millis = quietApplies();
        if (!nodes.stream().allMatch(SimulatedNode::isConnected)) {
            throw new IllegalStateException("a node lost its link");
        }
        return new Figures(
                joinSeconds,
                deliverSeconds,
                runSeconds,
                cpuSeconds,
                millis[millis.length / 2],
                millis[millis.length * 99 / 100]);
    }

    private void note(Message.Delivery delivery) {
        long now = System.nanoTime();
        for (Assignment given : delivery.assignments()) {
            deliveredAt.putIfAbsent(given.id(), now);
            if (given.order() == Order.RUN) {
                orderedAt.putIfAbsent(given.id(), now);
            }
        }
    }

    private static List<Ask.Up> asks(String prefix, int projects) {
        return IntStream.range(0, projects)
                .mapToObj(number ->
                        Administrator.ask(prefix + number, SERVICES.formatted(REPLICAS, number), AgentApi.Mode.NO_WAIT))
                .toList();
    }

    /** Returns when every instance's node has been told to run it. */
    private void apply(List<Ask.Up> asks) throws IOException, InterruptedException {
        deliveredAt.clear();
        orderedAt.clear();
        Tasks.each(asks, CALLERS, ask -> admin.call(ask, Outcome.class));
        int expected = asks.stream()
                .mapToInt(ask -> ask.specs().getFirst().policy().replicas())
                .sum();
        for (long began = System.nanoTime(); orderedAt.size() < expected; Thread.sleep(5)) {
            if (secondsSince(began, System.nanoTime()) > 120) {
                throw new IllegalStateException(orderedAt.size() + " of " + expected + " instances were delivered");
            }
        }
    }

    private void awaitRunning(List<Ask.Up> asks) throws InterruptedException {
        while (nodes.stream()
                        .flatMap(node -> node.said().values().stream())
                        .filter(Standing::serving)
                        .count()
                < (long) asks.size() * REPLICAS) {
            Thread.sleep(50);
        }
        Thread.sleep(1000);
    }

    /** From before the caller connects, until the node has the assignment. Sorted. */
    private double[] quietApplies() throws IOException, InterruptedException {
        double[] millis = new double[QUIET_APPLIES];
        for (int round = 0; round < millis.length; round++) {
            Ask.Up ask = Administrator.ask("quiet" + round, SERVICES.formatted(1, round), AgentApi.Mode.NO_WAIT);
            long began = System.nanoTime();
            apply(List.of(ask));
            millis[round] = secondsSince(began, Collections.max(orderedAt.values())) * 1e3;
            Thread.sleep(20);
        }
        Arrays.sort(millis);
        return millis;
    }

    private Duration cpu() {
        return server.info().totalCpuDuration().orElseThrow();
    }

    private static double secondsSince(long began, long now) {
        return (now - began) / 1e9;
    }
}
