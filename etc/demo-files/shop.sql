-- The demo's shop, before the migration.
CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, town text);
CREATE TABLE products (id serial PRIMARY KEY, name text NOT NULL UNIQUE, price integer NOT NULL);
CREATE TABLE orders (
	id serial PRIMARY KEY,
	customer_id integer NOT NULL REFERENCES customers,
	product_id integer NOT NULL REFERENCES products,
	quantity integer NOT NULL,
	state text NOT NULL DEFAULT 'placed',
	fax_sent date
);

INSERT INTO customers (name, town) VALUES
	('Imke Falter', 'Bremen'), ('Rui Mariposa', 'Porto'), ('Aino Perhonen', 'Turku'),
	('Noor Vlinder', 'Gent'), ('Luca Farfalla', 'Trieste'), ('Maeve Moth', NULL);
INSERT INTO products (name, price) VALUES
	('Mulberry tea', 450), ('Nettle soup', 325), ('Silk scarf', 3900), ('Butterfly net', 1875), ('Lavender honey', 780);
INSERT INTO orders (customer_id, product_id, quantity, state)
	SELECT 1 + n % 6, 1 + n % 5, 1 + n % 3, 'paid' FROM generate_series(1, 1000) n;
