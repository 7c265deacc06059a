import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;

/** A test of one field. A range is always of the amount. */
final class Condition {
    static final int RANGE = 0, EQUAL = 1, IN = 2, NOT_IN = 3, PREFIX = 4;
    final int op, field;
    final long min, max;
    final String value;
    final Set<String> values;

    Condition(JsonNode n, Map<String, Set<String>> lists) {
        String name = n.get("op").asText();
        field = Event.FIELDS.indexOf(n.get("field").asText());
        min = n.path("min").asLong(Long.MIN_VALUE);
        max = n.path("max").asLong(Long.MAX_VALUE);
        value = n.path("values").path(0).asText().intern();
        op = switch (name) {
            case "range" -> RANGE;
            case "in" -> n.get("values").size() == 1 ? EQUAL : IN;
            case "in_list" -> IN;
            case "not_in" -> NOT_IN;
            case "prefix" -> PREFIX;
            default -> throw new IllegalArgumentException(name);
        };
        if (name.equals("in_list")) values = lists.getOrDefault(value, Set.of());
        else if (op == IN || op == NOT_IN) { values = new HashSet<>(); n.get("values").forEach(v -> values.add(v.asText())); }
        else values = null;
    }

    boolean test(Event e) {
        if (op == RANGE) return e.cents >= min && e.cents <= max;
        String s = e.text[field];
        return s != null && switch (op) {
            case EQUAL -> value.equals(s);
            case IN -> values.contains(s);
            case NOT_IN -> !values.contains(s);
            default -> s.startsWith(value);
        };
    }
}
