import java.util.ArrayList;
import java.util.List;

/** An order or login, and what is known of it so far. */
public final class Event {
    /** The names of text[], and their indexes. */
    static final List<String> FIELDS = List.of("device_id", "user_id", "type", "merchant_id", "currency", "status",
            "channel", "ip", "user.country", "category.category_name", "category.category_level");
    static final int DEVICE = 0, USER = 1, TYPE = 2, MERCHANT = 3, CURRENCY = 4, STATUS = 5, CHANNEL = 6, IP = 7,
            COUNTRY = 8, CATEGORY = 9, LEVEL = 10;

    byte[] line;
    long orderId, ts, cents;
    int productId;
    final String[] text = new String[LEVEL + 1];
    byte[] lookups; // set by the user stage; from then on, only the device of text[] travels
    List<Hit> hits; // null: none
    int batch;

    void add(Hit h) {
        if (hits == null) hits = new ArrayList<>(4);
        hits.add(h);
    }
}
