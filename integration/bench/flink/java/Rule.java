import java.util.List;

/** A rule without state: it hits when all of its conditions hold. */
final class Rule {
    final Hit hit;
    final String eventType;
    final Condition[] all;

    Rule(Hit hit, String eventType, List<Condition> all) {
        this.hit = hit;
        this.eventType = eventType;
        this.all = all.toArray(new Condition[0]);
    }

    static void match(Rule[] rules, Event e) {
        next:
        for (Rule r : rules) {
            if (r.eventType != null && r.eventType != e.text[Event.TYPE]) continue; // both come from RuleSet.types
            for (Condition c : r.all) if (!c.test(e)) continue next;
            e.add(r.hit);
        }
    }
}
