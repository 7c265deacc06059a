import java.io.IOException;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonFactory;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.core.JsonParser;

/** Streams over an event's JSON, taking only the fields that rules use. */
final class EventParser {
    private static final JsonFactory JSON = new JsonFactory();

    static Event parse(byte[] line) throws IOException {
        Event e = new Event();
        e.line = line;
        try (JsonParser p = JSON.createParser(line)) {
            p.nextToken();
            for (String name; (name = p.nextFieldName()) != null; ) {
                switch (name) {
                    case "order_id" -> e.orderId = p.nextLongValue(0);
                    case "ts" -> e.ts = p.nextLongValue(0);
                    case "product_id" -> e.productId = p.nextIntValue(0);
                    case "amount" -> { p.nextToken(); e.cents = cents(p); }
                    case "type" -> e.text[Event.TYPE] = p.nextTextValue();
                    case "user_id" -> e.text[Event.USER] = p.nextTextValue();
                    case "device_id" -> e.text[Event.DEVICE] = p.nextTextValue();
                    case "merchant_id" -> e.text[Event.MERCHANT] = p.nextTextValue();
                    case "currency" -> e.text[Event.CURRENCY] = p.nextTextValue();
                    case "status" -> e.text[Event.STATUS] = p.nextTextValue();
                    case "channel" -> e.text[Event.CHANNEL] = p.nextTextValue();
                    case "ip" -> e.text[Event.IP] = p.nextTextValue();
                    case "user" -> {
                        p.nextToken();
                        while ((name = p.nextFieldName()) != null) {
                            if (name.equals("country")) e.text[Event.COUNTRY] = p.nextTextValue();
                            else { p.nextToken(); p.skipChildren(); }
                        }
                    }
                    default -> { p.nextToken(); p.skipChildren(); }
                }
            }
        }
        return e;
    }

    /** Exact, and without a BigDecimal for the usual form 123.45. */
    static long cents(JsonParser p) throws IOException {
        char[] c = p.getTextCharacters();
        int from = p.getTextOffset(), to = from + p.getTextLength();
        boolean usual = to - from >= 4 && to - from <= 18 && c[to - 3] == '.';
        long v = 0;
        for (int i = from; usual && i < to; i++) {
            if (i == to - 3) continue;
            usual = c[i] >= '0' && c[i] <= '9';
            v = v * 10 + c[i] - '0';
        }
        return usual ? v : p.getDecimalValue().movePointRight(2).longValueExact();
    }
}
