import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;

/** The broadcast state, compiled once per change. Like the workload's, window rules here see every event type. */
final class RuleSet {
    static final ObjectMapper JSON = new ObjectMapper();

    record WindowRule(Hit hit, boolean alert, boolean sum, long millis, long above, String expr) {}

    final Map<Integer, Product> products = new HashMap<>();
    final Map<String, String> types = new HashMap<>();
    final Map<String, Rule[]> byMerchant = new HashMap<>();
    final Rule[] general;
    final WindowRule[] windows;
    final long longest;
    int batch;

    /** Keeps only the windows on windowKey. */
    RuleSet(Iterable<Map.Entry<String, byte[]>> state, String windowKey) throws IOException {
        Map<String, Set<String>> lists = new HashMap<>();
        Map<String, JsonNode> rules = new TreeMap<>();
        Map<Product, Product> shared = new TreeMap<>(Comparator.comparing(Product::name).thenComparing(Product::level));
        for (Map.Entry<String, byte[]> line : state) {
            Map.Entry<String, JsonNode> change = change(line.getValue());
            JsonNode row = change.getValue(), id = row.get("id");
            switch (change.getKey()) {
                case "product" -> products.put(id.asInt(),
                        shared.computeIfAbsent(Product.of(row.get("category_name").asText(), row.get("category_level").asText()), p -> p));
                case "entry" -> lists.computeIfAbsent(row.get("list").asText(), k -> new HashSet<>()).add(id.asText());
                case "rule" -> rules.put(id.asText(), row);
                default -> batch = Math.max(batch, id.asInt());
            }
        }
        List<Rule> general = new ArrayList<>();
        List<WindowRule> windows = new ArrayList<>();
        Map<String, List<Rule>> indexed = new HashMap<>();
        for (JsonNode rule : rules.values()) {
            JsonNode window = rule.get("window");
            if (window == null) {
                addStateless(rule, lists, general, indexed);
            } else if (window.get("key").asText().equals(windowKey)) {
                windows.add(new WindowRule(hit(rule), rule.path("alert").asBoolean(), window.get("sum").asBoolean(),
                        window.get("millis").asLong(), window.get("above").asLong(), window.get("expr").asText()));
            }
        }
        indexed.forEach((merchant, own) -> byMerchant.put(merchant, own.toArray(new Rule[0])));
        this.general = general.toArray(new Rule[0]);
        this.windows = windows.toArray(new WindowRule[0]);
        longest = windows.stream().mapToLong(WindowRule::millis).max().orElse(0);
    }

    /** A line of the broadcast stream as its kind (product, entry, rule or commit) and its row. */
    static Map.Entry<String, JsonNode> change(byte[] line) throws IOException { return JSON.readTree(line).fields().next(); }

    /** A rule for one merchant goes into the index, less the condition that says so. */
    private void addStateless(JsonNode rule, Map<String, Set<String>> lists, List<Rule> general, Map<String, List<Rule>> indexed) {
        List<Rule> into = general;
        List<Condition> all = new ArrayList<>();
        for (JsonNode part : rule.get("all")) {
            Condition c = new Condition(part, lists);
            if (into == general && c.op == Condition.EQUAL && c.field == Event.MERCHANT) into = indexed.computeIfAbsent(c.value, k -> new ArrayList<>());
            else all.add(c);
        }
        into.add(new Rule(hit(rule), rule.has("event_type") ? types.computeIfAbsent(rule.get("event_type").asText(), t -> t) : null, all));
    }

    private static Hit hit(JsonNode rule) {
        return new Hit(rule.get("id").asText(), rule.path("tag").asText(), rule.path("decision").asText(), rule.path("priority").asInt());
    }
}
