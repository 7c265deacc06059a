/** A row of the lookup table, with its part of the output already encoded. */
record Product(String name, String level, byte[] json) {
    static final Product UNKNOWN = of("unknown", "unknown");

    static Product of(String name, String level) {
        return new Product(name.intern(), level.intern(),
                Job.utf8(",\"lookups\":{\"category\":{\"category_name\":\"" + name + "\",\"category_level\":\"" + level + "\"}}"));
    }
}
