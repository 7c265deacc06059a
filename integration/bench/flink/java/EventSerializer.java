import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Sends each stage only the fields that it needs. */
public final class EventSerializer extends Serializer<Event> {
    @Override public void serialize(Event e, DataOutputView out) throws IOException {
        ByteBuffer b = scratch(1024 + e.line.length + (e.hits == null ? 0 : 1024 * e.hits.size()));
        b.putLong(e.orderId).putLong(e.ts).putLong(e.cents).put((byte) (e.lookups == null ? 0 : 1));
        if (e.lookups == null) {
            b.putInt(e.productId);
            for (int i = 0; i <= Event.COUNTRY; i++) put(b, e.text[i]);
        } else {
            put(b, e.text[Event.DEVICE]);
            b.putInt(e.batch).putInt(e.lookups.length).put(e.lookups).putInt(e.hits == null ? 0 : e.hits.size());
            if (e.hits != null) for (Hit h : e.hits) { put(b, h.id()); put(b, h.tag()); put(b, h.decision()); b.putInt(h.priority()); }
        }
        send(b, out);
        out.writeInt(e.line.length);
        out.write(e.line);
    }

    @Override public Event deserialize(DataInputView in) throws IOException {
        ByteBuffer b = receive(in);
        Event e = new Event();
        e.orderId = b.getLong(); e.ts = b.getLong(); e.cents = b.getLong();
        if (b.get() == 0) {
            e.productId = b.getInt();
            for (int i = 0; i <= Event.COUNTRY; i++) e.text[i] = get(b);
        } else {
            e.text[Event.DEVICE] = get(b);
            e.batch = b.getInt();
            b.get(e.lookups = new byte[b.getInt()]);
            for (int n = b.getInt(); n > 0; n--) e.add(new Hit(get(b), get(b), get(b), b.getInt()));
        }
        in.readFully(e.line = new byte[in.readInt()]);
        return e;
    }

    static void put(ByteBuffer b, String s) {
        if (s == null) { b.putInt(-1); return; }
        byte[] u = Job.utf8(s);
        b.putInt(u.length).put(u);
    }

    static String get(ByteBuffer b) {
        int n = b.getInt(), at = b.position();
        if (n < 0) return null;
        b.position(at + n);
        return new String(b.array(), at, n, StandardCharsets.UTF_8);
    }

    @Override public Event copy(Event e) { throw new UnsupportedOperationException("needs pipeline.object-reuse"); }
    @Override public Event createInstance() { return new Event(); }
    @Override public EventSerializer duplicate() { return new EventSerializer(); }
    @Override public TypeSerializerSnapshot<Event> snapshotConfiguration() { return new Snapshot(); }

    public static final class Snapshot extends SimpleTypeSerializerSnapshot<Event> {
        public Snapshot() { super(EventSerializer::new); }
    }
}
