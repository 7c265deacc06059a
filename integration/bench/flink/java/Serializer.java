import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** The base of serializers that need neither Kryo nor reflection. */
public abstract class Serializer<T> extends TypeSerializerSingleton<T> {
    private transient ByteBuffer scratch;

    ByteBuffer scratch(int size) {
        if (scratch == null || scratch.capacity() < size) scratch = ByteBuffer.allocate(2 * size).order(ByteOrder.LITTLE_ENDIAN);
        return scratch.clear();
    }

    static void send(ByteBuffer b, DataOutputView out) throws IOException {
        out.writeInt(b.position());
        out.write(b.array(), 0, b.position());
    }

    ByteBuffer receive(DataInputView in) throws IOException {
        int n = in.readInt();
        ByteBuffer b = scratch(n);
        in.readFully(b.array(), 0, n);
        return b;
    }

    @Override public boolean isImmutableType() { return false; }
    @Override public int getLength() { return -1; }
    @Override public T copy(T from, T reuse) { return copy(from); }
    @Override public T deserialize(T reuse, DataInputView in) throws IOException { return deserialize(in); }
    @Override public void copy(DataInputView in, DataOutputView out) throws IOException { serialize(deserialize(in), out); }
}
