import org.apache.flink.util.Collector;

/** Looks up the product, and runs the stateless rules and the windows per user. */
final class UserStage extends Stage<Event> {
    UserStage() { super("user_id"); }

    @Override public void processElement(Event e, ReadOnlyContext ctx, Collector<Event> out) throws Exception {
        RuleSet set = this.set != null ? this.set : rules(ctx.getBroadcastState(RULES));
        Product p = set.products.getOrDefault(e.productId, Product.UNKNOWN);
        e.text[Event.CATEGORY] = p.name();
        e.text[Event.LEVEL] = p.level();
        e.text[Event.TYPE] = set.types.get(e.text[Event.TYPE]);
        e.lookups = p.json();
        e.batch = set.batch;
        Rule.match(set.general, e);
        Rule[] own = set.byMerchant.isEmpty() ? null : set.byMerchant.get(e.text[Event.MERCHANT]);
        if (own != null) Rule.match(own, e);
        windows(e, set, ctx);
        out.collect(e);
    }
}
