import java.nio.ByteBuffer;
import java.util.List;
import org.apache.flink.util.Collector;

/** Runs the windows per device, and splices the verdict into the event. */
final class DeviceStage extends Stage<byte[]> {
    static final byte[] END = Job.utf8("}}" + RECORD_END);
    int batch = -1;
    byte[] start;

    DeviceStage() { super("device_id"); }

    @Override public void processElement(Event e, ReadOnlyContext ctx, Collector<byte[]> out) throws Exception {
        windows(e, set != null ? set : rules(ctx.getBroadcastState(RULES)), ctx);
        if (e.batch != batch) start = Job.utf8(",\"rulecast\":{\"batch\":" + (batch = e.batch));
        byte[] verdict = e.hits == null ? null : verdict(e.hits);
        int n = e.line.length - 1;
        ByteBuffer b = ByteBuffer.allocate(n + start.length + (verdict == null ? 0 : verdict.length) + e.lookups.length + END.length);
        b.put(e.line, 0, n).put(start);
        if (verdict != null) b.put(verdict);
        out.collect(b.put(e.lookups).put(END).array());
    }

    byte[] verdict(List<Hit> hits) {
        hits.sort(Hit.ORDER);
        StringBuilder s = new StringBuilder(160);
        for (Hit h : hits) {
            if (!h.decision().isEmpty()) { s.append(",\"decision\":\"").append(h.decision()).append('"'); break; }
        }
        int tags = 0;
        next:
        for (int i = 0; i < hits.size(); i++) {
            String tag = hits.get(i).tag();
            for (int j = 0; j < i; j++) if (hits.get(j).tag().equals(tag)) continue next;
            if (!tag.isEmpty()) s.append(tags++ == 0 ? ",\"tags\":[\"" : ",\"").append(tag).append('"');
        }
        s.append(tags > 0 ? "],\"hits\":[" : ",\"hits\":[");
        for (Hit h : hits) s.append("{\"rule\":\"").append(h.id()).append("\",\"version\":1},");
        s.setCharAt(s.length() - 1, ']');
        return Job.utf8(s.toString());
    }
}
