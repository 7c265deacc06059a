-- A table of the shop's own, and a lookup that joins it to each order.
CREATE TABLE products (product_id INT PRIMARY KEY, name VARCHAR(64), category VARCHAR(64));

INSERT INTO products VALUES
  (1, 'kettle', 'home'), (2, 'atlas', 'books'), (3, 'kite', 'toys'),
  (4, 'scarf', 'clothing'), (5, 'headphones', 'electronics'), (6, 'voucher', 'gift cards');

INSERT INTO lookups (name, source_table, key_column, event_field)
VALUES ('product', CONCAT(DATABASE(), '.products'), 'product_id', 'product_id');
