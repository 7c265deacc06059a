import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Stores the live part of a key's history. */
public final class HistorySerializer extends Serializer<History> {
    @Override public void serialize(History h, DataOutputView out) throws IOException {
        int n = h.tail - h.head;
        ByteBuffer b = scratch(12 + 8 * n).putLong(h.total).putInt(n);
        b.asLongBuffer().put(h.a, h.head, n);
        send(b.position(12 + 8 * n), out);
    }

    @Override public History deserialize(DataInputView in) throws IOException {
        ByteBuffer b = receive(in);
        History h = new History();
        h.total = b.getLong();
        h.tail = b.getInt();
        b.asLongBuffer().get(h.a = new long[h.tail + 2], 0, h.tail);
        return h;
    }

    @Override public History copy(History from) {
        History h = new History();
        h.a = from.a.clone(); h.head = from.head; h.tail = from.tail; h.total = from.total;
        return h;
    }

    @Override public History createInstance() { return new History(); }
    @Override public HistorySerializer duplicate() { return new HistorySerializer(); }
    @Override public TypeSerializerSnapshot<History> snapshotConfiguration() { return new Snapshot(); }

    public static final class Snapshot extends SimpleTypeSerializerSnapshot<History> {
        public Snapshot() { super(HistorySerializer::new); }
    }
}
