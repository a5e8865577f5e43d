package dev.reeve.agent.handler;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Tracks each {@code up} between reading its manifest and storing it. A download can make that take a long time. */
public final class PendingUps {
    final class Ticket implements AutoCloseable {
        private final String project;
        private volatile boolean overtaken;

        private Ticket(String project) {
            this.project = project;
        }

        /** Whether a later command has already changed the project. */
        boolean isOvertaken() {
            return overtaken;
        }

        void overtakeEarlier() {
            pending.stream().takeWhile(other -> !other.equals(this)).forEach(other -> other.overtakeIn(project));
        }

        private void overtakeIn(String name) {
            if (project.equals(name)) {
                overtaken = true;
            }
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

    void overtakeAll(String project) {
        pending.forEach(ticket -> ticket.overtakeIn(project));
    }
}
