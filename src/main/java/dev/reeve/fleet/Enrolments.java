package dev.reeve.fleet;

import dev.reeve.api.FleetRecords;
import dev.reeve.download.Sha256;
import dev.reeve.fleet.ledger.Enrolled;
import dev.reeve.fleet.ledger.Ledger;
import dev.reeve.fleet.ledger.Records;
import dev.reeve.lifecycle.Moment;
import dev.reeve.lifecycle.RefusedException;
import dev.reeve.manifest.FleetSettings;
import dev.reeve.manifest.ServerNames;
import dev.reeve.manifest.spec.Placement;
import dev.reeve.manifest.spec.Subnet;
import dev.reeve.manifest.spec.Values;
import dev.reeve.server.trust.Denial;
import dev.reeve.server.trust.Keys;
import dev.reeve.server.trust.Pass;
import dev.reeve.wire.Ask;
import dev.reeve.wire.Enrolment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** How machines become nodes: with a token, or by waiting to be approved. */
record Enrolments(Hub hub, Trust trust, FleetSettings settings) {
    private static final int FORBIDDEN = 403;
    private static final int TOO_MANY = 429;
    private static final int MAX_APPLICANTS = 100;
    private static final int MAX_APPLICANTS_OF_ADDRESS = 10;
    private static final int ID_LENGTH = 32;
    private static final Duration APPLICATION_LIFETIME = Duration.ofHours(1);

    FleetRecords.Minted mint(Operator who, Ask.MintToken ask) throws IOException, InterruptedException {
        Stream.ofNullable(ask.node()).forEach(ServerNames::node);
        ask.labels().forEach((name, value) -> List.of(name, value).forEach(Placement::label));
        Pass pass = Pass.make(trust.pins(trust.current()).getFirst());
        return hub.change((ledger, now) -> {
            Moment expires = now.plus(ask.lifetime());
            ledger.tokens.put(pass.id(), new Records.JoinToken(pass.digest(), ask.node(), ask.labels(), expires, ""));
            who.audit(ledger, now, "node_token", pass.id() + (ask.node() == null ? "" : " for " + ask.node()));
            return new FleetRecords.Minted(pass.reveal(), Fleet.instant(expires), pass.authority());
        });
    }

    /** Safe to repeat with the same key, for a machine that missed the answer. */
    Enrolment.Answer join(Enrolment request, String from) throws IOException, InterruptedException {
        ServerNames.node(request.name());
        Keys.read(request.key());
        List<String> pins = trust.pins(trust.current());
        Optional<Enrolled> node = hub.change((ledger, now) -> {
            String token = request.token();
            return token == null
                    ? apply(ledger, request, from, now)
                    : Optional.of(redeem(ledger, request, token, from, now));
        });
        return new Enrolment.Answer(
                node.isEmpty() ? null : trust.certify(node.get(), request.key(), settings.certificateLifetime()), pins);
    }

    private Enrolled redeem(Ledger ledger, Enrolment request, String text, String from, Moment now) {
        Denial unknown = new Denial(
                FORBIDDEN, "unknown_token", "The fleet does not know this token. Get one with `reeve node token`.");
        Pass pass = Pass.read(text).orElseThrow(() -> unknown);
        Records.JoinToken token = ledger.tokens
                .find(pass.id())
                .filter(known -> pass.matches(known.digest()))
                .orElseThrow(() -> unknown);
        if (token.expires().hasCome(now)) {
            throw new Denial(
                    FORBIDDEN,
                    "expired_token",
                    "The token expired at " + Fleet.instant(token.expires()) + ". Get a new one.");
        }
        if (!token.usedBy().isEmpty()) {
            return joined(ledger, request)
                    .filter(_ -> token.usedBy().equals(request.key()))
                    .orElseThrow(() -> new Denial(
                            FORBIDDEN, "used_token", "The token has been used. Each machine needs one of its own."));
        }
        if (token.node() != null && !token.node().equals(request.name())) {
            throw new Denial(
                    FORBIDDEN,
                    "wrong_node",
                    "The token is for the node " + token.node() + ". Add --name " + token.node() + ".");
        }
        if (token.node() == null && ledger.nodes.find(request.name()).isPresent()) {
            throw new Denial(FORBIDDEN, "name_taken", taken(request.name()));
        }
        List<String> lacking = Nodes.volumesOn(ledger, request.name()).stream()
                .filter(volume -> !request.volumes().contains(volume))
                .toList();
        if (!lacking.isEmpty()) {
            throw new Denial(
                    FORBIDDEN,
                    "lacks_volumes",
                    "This machine lacks the volumes of " + request.name() + ": " + Values.some(lacking)
                            + ". To give those up, run `reeve node revoke` and `reeve node rm --forget-volumes` first.");
        }
        ledger.tokens.put(
                pass.id(),
                new Records.JoinToken(token.digest(), token.node(), token.labels(), token.expires(), request.key()));
        new Operator("(node)", "", false)
                .audit(ledger, now, "node_join", request.name() + " from " + from + " with the token " + pass.id());
        return enrol(ledger, request.name(), request.key(), token.labels(), now);
    }

    private Optional<Enrolled> apply(Ledger ledger, Enrolment request, String from, Moment now) {
        String code = Keys.code(request.key());
        Optional<Records.Applicant> known = ledger.applicants.find(code);
        if (known.filter(Records.Applicant::approved).isPresent()) {
            return Optional.of(joined(ledger, request)
                    .orElseThrow(() -> new Denial(FORBIDDEN, "revoked_key", "The fleet has revoked that approval.")));
        }
        List<Records.Applicant> waiting = ledger.applicants.all().stream()
                .filter(applicant -> !applicant.approved())
                .toList();
        if (known.isEmpty()
                && (waiting.size() >= MAX_APPLICANTS
                        || waiting.stream()
                                        .filter(applicant -> applicant.address().equals(from))
                                        .count()
                                >= MAX_APPLICANTS_OF_ADDRESS)) {
            throw new Denial(TOO_MANY, "too_many", "Too many machines wait to be approved. Join with a token.");
        }
        if (known.filter(applicant -> applicant.name().equals(request.name())).isEmpty()) {
            ledger.applicants.put(
                    code,
                    new Records.Applicant(request.name(), request.key(), from, now.plus(APPLICATION_LIFETIME), false));
        }
        return Optional.empty();
    }

    String approve(Operator who, Ask.Approve ask) throws IOException, InterruptedException {
        return hub.change((ledger, now) -> {
            List<Records.Applicant> matching = ledger.applicants.all().stream()
                    .filter(applicant ->
                            !applicant.approved() && applicant.name().equals(ask.node()))
                    .filter(applicant ->
                            ask.code() == null || Keys.code(applicant.key()).equals(ask.code()))
                    .toList();
            if (matching.size() != 1) {
                throw new RefusedException(
                        matching.isEmpty() ? RefusedException.Kind.NOT_FOUND : RefusedException.Kind.CONFLICT,
                        matching.isEmpty()
                                ? "No machine waits to join as " + Values.quote(ask.node())
                                        + (ask.code() == null ? "" : " with that code") + ". See `reeve node ls`."
                                : "Several machines ask to join as " + ask.node()
                                        + ". Add --code with the one that yours shows.");
            }
            if (ledger.nodes.find(ask.node()).isPresent()) {
                throw new RefusedException(RefusedException.Kind.CONFLICT, taken(ask.node()));
            }
            Records.Applicant applicant = matching.getFirst();
            String code = Keys.code(applicant.key());
            ledger.applicants.put(
                    code,
                    new Records.Applicant(
                            applicant.name(),
                            applicant.key(),
                            applicant.address(),
                            now.plus(APPLICATION_LIFETIME),
                            true));
            who.audit(
                    ledger,
                    now,
                    "node_approve",
                    ask.node() + " from " + applicant.address() + " with the code " + code);
            enrol(ledger, ask.node(), applicant.key(), Map.of(), now);
            return code;
        });
    }

    private static String taken(String name) {
        return "The fleet has a node " + name
                + " already. Join with another --name, or take that one's place with `reeve node token --node " + name
                + "`.";
    }

    private static Optional<Enrolled> joined(Ledger ledger, Enrolment request) {
        return ledger.nodes
                .find(request.name())
                .filter(node -> !node.revoked() && node.id().equals(idOf(request.key())));
    }

    private static String idOf(String key) {
        return Sha256.of(key).substring(0, ID_LENGTH);
    }

    /** In place of a node of that name, it has that one's subnet, settings, allocations and volumes. */
    private Enrolled enrol(Ledger ledger, String name, String key, Map<String, String> labels, Moment now) {
        if (ledger.dismissed.find(idOf(key)).isPresent()) {
            throw new Denial(FORBIDDEN, "revoked_key", "The fleet has revoked a node with this key.");
        }
        Optional<Enrolled> former = ledger.nodes.find(name);
        former.filter(node -> !node.id().equals(idOf(key))).ifPresent(node -> ledger.dismissed.put(node.id(), name));
        Enrolled.Wishes wishes = former.map(Enrolled::wishes).orElse(new Enrolled.Wishes(Map.of(), false, 0, 0));
        Enrolled node = new Enrolled(
                name,
                idOf(key),
                former.map(Enrolled::subnet).orElseGet(() -> freeSubnet(ledger)),
                wishes.labelled(labels),
                new Enrolled.Keyring("", now, now.plus(settings.certificateLifetime())),
                false);
        ledger.nodes.put(name, node);
        ledger.announce(name, "joined", now);
        return node;
    }

    private Subnet freeSubnet(Ledger ledger) {
        NavigableMap<Long, Subnet> taken = new TreeMap<>();
        ledger.nodes.all().forEach(node -> taken.put(node.subnet().first(), node.subnet()));
        long size = new Subnet(0, settings.nodeBits()).size();
        for (long first = settings.pool().first(); first < settings.pool().last(); first += size) {
            Subnet candidate = new Subnet(first, settings.nodeBits());
            Map.Entry<Long, Subnet> nearest = taken.floorEntry(candidate.last());
            if (nearest == null || !nearest.getValue().overlaps(candidate)) {
                return candidate;
            }
        }
        throw new RefusedException(
                RefusedException.Kind.CONFLICT,
                "No subnet is left in " + settings.pool()
                        + ". Remove nodes that are gone, or widen fleet.pool in server.yaml.");
    }
}
