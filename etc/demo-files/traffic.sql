-- One transaction of the demo's traffic, for pgbench.
\set customer random(1, 6)
\set product random(1, 5)
\set quantity random(1, 9)
BEGIN;
INSERT INTO orders (customer_id, product_id, quantity) VALUES (:customer, :product, :quantity);
UPDATE orders SET state = 'paid' WHERE id = lastval() - 2;
DELETE FROM orders WHERE id = lastval() - 1 AND quantity = 9;
COMMIT;
