package dev.reeve.agent.handler;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;

/** Tracks each {@code up} between reading its manifest and storing it. A download can make that take a long time. */
public final class PendingUps {
    final class Ticket implements AutoCloseable {
        private final String project;
        private volatile boolean superseded;

        private Ticket(String project) {
            this.project = project;
        }

        /** Whether a later command has already changed the project. */
        boolean isSuperseded() {
            return superseded;
        }

        void supersedeEarlier() {
            supersede(pending.stream().takeWhile(other -> !other.equals(this)), project);
        }

        @Override
        public void close() {
            pending.remove(this);
        }
    }

    private final List<Ticket> pending = new CopyOnWriteArrayList<>();

    Ticket begin(String project) {
        Ticket ticket = new Ticket(project);
        pending.add(ticket);
        return ticket;
    }

    void supersedeAll(String project) {
        supersede(pending.stream(), project);
    }

    private static void supersede(Stream<Ticket> tickets, String project) {
        tickets.filter(ticket -> ticket.project.equals(project)).forEach(ticket -> ticket.superseded = true);
    }
}
