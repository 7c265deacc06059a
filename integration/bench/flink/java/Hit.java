import java.util.Comparator;

/** A rule that matched. A tag or decision that it lacks is empty. */
record Hit(String id, String tag, String decision, int priority) {
    static final Comparator<Hit> ORDER =
            (a, b) -> a.priority != b.priority ? Integer.compare(b.priority, a.priority) : a.id.compareTo(b.id);
}
