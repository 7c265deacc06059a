import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Tells Flink to use EventSerializer. */
final class EventType extends TypeInformation<Event> {
    @Override public TypeSerializer<Event> createSerializer(SerializerConfig c) { return new EventSerializer(); }
    @Override public Class<Event> getTypeClass() { return Event.class; }
    @Override public boolean isBasicType() { return false; }
    @Override public boolean isTupleType() { return false; }
    @Override public boolean isKeyType() { return false; }
    @Override public int getArity() { return 1; }
    @Override public int getTotalFields() { return 1; }
    @Override public String toString() { return "Event"; }
    @Override public boolean equals(Object o) { return canEqual(o); }
    @Override public boolean canEqual(Object o) { return o instanceof EventType; }
    @Override public int hashCode() { return Event.class.hashCode(); }
}
