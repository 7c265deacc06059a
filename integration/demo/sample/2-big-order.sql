INSERT INTO rules (id, expr, tag)
VALUES ('big-order', 'amount > 500', 'big');
