import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Map;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.BroadcastState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReadOnlyBroadcastState;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.streaming.api.functions.co.KeyedBroadcastProcessFunction;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** What both keyed stages do: keep the rules, and run the windows on their key. */
abstract class Stage<OUT> extends KeyedBroadcastProcessFunction<String, Event, byte[], OUT> {
    static final MapStateDescriptor<String, byte[]> RULES = new MapStateDescriptor<>("rules", Types.STRING, Job.BYTES);
    static final OutputTag<byte[]> ALERTS = new OutputTag<>("alerts", Job.BYTES);
    static final String RECORD_END = Job.ON_KAFKA ? "" : "\n";
    static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);
    static final boolean ON_HEAP = System.getProperty("flink.state.backend.type").equals("hashmap");
    final String keyField;
    transient RuleSet set;
    transient ValueState<History> history;

    Stage(String keyField) { this.keyField = keyField; }

    @Override public void open(OpenContext c) {
        history = getRuntimeContext().getState(new ValueStateDescriptor<>("history", new HistorySerializer()));
    }

    @Override public void processBroadcastElement(byte[] row, Context ctx, Collector<OUT> out) throws Exception {
        Map.Entry<String, JsonNode> change = RuleSet.change(row);
        BroadcastState<String, byte[]> state = ctx.getBroadcastState(RULES);
        state.put(change.getKey() + "/" + change.getValue().path("list").asText() + "/" + change.getValue().get("id").asText(), row);
        if (change.getKey().equals("commit")) {
            set = new RuleSet(state.immutableEntries(), keyField);
            StartGate.stageHasRules();
        }
    }

    RuleSet rules(ReadOnlyBroadcastState<String, byte[]> restored) throws Exception {
        return set = new RuleSet(restored.immutableEntries(), keyField);
    }

    void windows(Event e, RuleSet set, ReadOnlyContext ctx) throws Exception {
        History h = history.value();
        boolean first = h == null;
        if (first) {
            h = new History();
            ctx.timerService().registerEventTimeTimer(cleanupTime(e.ts, set));
        }
        h.add(e.ts, e.cents, set.longest);
        if (first || !ON_HEAP) history.update(h); // the heap backend hands out the live object, copied on write during a checkpoint
        for (RuleSet.WindowRule w : set.windows) {
            long v = h.value(e.ts - w.millis(), w.sum());
            if (v <= w.above()) continue;
            e.add(w.hit());
            if (w.alert()) ctx.output(ALERTS, Job.utf8("{\"id\":\"events/0/" + e.orderId + "/" + w.hit().id() + "\",\"rule\":\"" + w.hit().id()
                    + "\",\"version\":1,\"batch\":" + set.batch + ",\"time\":\"" + TIME.format(Instant.ofEpochMilli(e.ts))
                    + "\",\"key\":[\"" + ctx.getCurrentKey() + "\"],\"windows\":[{\"expr\":\"" + w.expr() + "\",\"value\":"
                    + (w.sum() ? BigDecimal.valueOf(v, 2).toPlainString() : Long.toString(v))
                    + "}],\"event\":" + new String(e.line, StandardCharsets.UTF_8) + "}" + RECORD_END));
        }
    }

    /** A key goes an hour after its last event has left the window. Sooner is slower: keys come back. */
    static long cleanupTime(long newest, RuleSet set) { return newest + set.longest + 3_600_000; }

    /** One timer per key, not per event. */
    @Override public void onTimer(long time, OnTimerContext ctx, Collector<OUT> out) throws Exception {
        History h = history.value();
        long due = cleanupTime(h.a[h.tail - 2], set != null ? set : rules(ctx.getBroadcastState(RULES)));
        if (due <= ctx.currentWatermark()) history.clear();
        else ctx.timerService().registerEventTimeTimer(due);
    }
}
