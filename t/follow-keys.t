#!/usr/bin/perl
# follow-keys.t - mirror follows keys and constraints, and no kind of key makes the application fail
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

follows 'a table loses its key', change => <<~'SQL';
	BEGIN;
	ALTER TABLE orders DROP CONSTRAINT orders_pkey;
	INSERT INTO orders SELECT * FROM orders;
	UPDATE orders SET quantity = 3;
	COMMIT;
	DELETE FROM orders WHERE ctid = (SELECT min(ctid) FROM orders);
	SQL

follows 'a keyless table gains a key that fills itself', change => <<~'SQL';
	BEGIN;
	CREATE TABLE visits (page text);
	INSERT INTO visits VALUES ('home'), ('home'), ('cart');
	UPDATE visits SET page = 'till' WHERE page = 'cart';
	COMMIT;
	ALTER TABLE visits ADD id serial PRIMARY KEY;
	DELETE FROM visits WHERE id = 1;
	SQL

follows 'the key moves to other columns, which are then dropped', change => <<~'SQL';
	ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (item, quantity);
	INSERT INTO orders VALUES (1, 'jam', 2);
	UPDATE orders SET quantity = 5 WHERE item = 'tea';
	ALTER TABLE orders DROP item;
	UPDATE orders SET quantity = 6 WHERE quantity = 5;
	SQL

follows 'the values of the key are rewritten',
	before => q{INSERT INTO orders VALUES (2, 'jam', 1), (3, 'oil', 1)},
	change => <<~'SQL';
	ALTER TABLE orders ALTER id TYPE integer USING id + 1;
	UPDATE orders SET quantity = 9 WHERE id = 2;
	ALTER TABLE orders ALTER id TYPE text USING 'no. ' || id;
	DELETE FROM orders WHERE id = 'no. 3';
	SQL

follows 'deferrable keys and unique values collide for a while',
	before => <<~'SQL',
	CREATE TABLE queue (place integer PRIMARY KEY DEFERRABLE, badge integer UNIQUE DEFERRABLE, guest text);
	INSERT INTO queue VALUES (1, 1, 'ann'), (2, 2, 'bob'), (3, 3, 'cat');
	SQL
	change => <<~'SQL';
	UPDATE queue SET place = place + 1, badge = 4 - badge;
	DELETE FROM queue WHERE place = 3;
	ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id) DEFERRABLE;
	INSERT INTO orders VALUES (2, 'jam', 1);
	UPDATE orders SET id = 3 - id;
	SQL

follows 'the key is a generated column', change => <<~'SQL';
	CREATE TABLE users (email text, login text GENERATED ALWAYS AS (lower(email)) STORED PRIMARY KEY);
	INSERT INTO users VALUES ('Ann'), ('Bob');
	UPDATE users SET email = 'Cat' WHERE login = 'ann';
	DELETE FROM users WHERE login = 'bob';
	SQL

follows 'the application chooses its own replica identity',
	before => 'ALTER TABLE orders ALTER item SET NOT NULL; CREATE UNIQUE INDEX by_item ON orders (item)',
	change => <<~'SQL';
	ALTER TABLE orders REPLICA IDENTITY USING INDEX by_item;
	UPDATE orders SET id = 2;
	DROP INDEX by_item;
	UPDATE orders SET id = 3;
	ALTER TABLE orders REPLICA IDENTITY NOTHING;
	UPDATE orders SET id = 4;
	SQL

follows 'constraints come and go', change => <<~'SQL',
	ALTER TABLE orders ALTER item SET NOT NULL, ADD CONSTRAINT one_each UNIQUE (item);
	ALTER TABLE orders ALTER item DROP NOT NULL, DROP CONSTRAINT one_each;
	INSERT INTO orders VALUES (2, 'tea', 3), (3, NULL, 4);
	CREATE UNIQUE INDEX CONCURRENTLY by_quantity ON orders (quantity);
	ALTER TABLE orders ALTER quantity SET NOT NULL, ALTER item SET DEFAULT 'bread', ADD CHECK (quantity > 0);
	SQL
	then => sub ($shop) {
		for my $name (qw(postgres sqlite)) {
			my $target = $shop->target($name);
			ok(!$target->accepts('INSERT INTO orders (id, quantity) VALUES (1, 50)'), "$name has the key");
			ok(!$target->accepts('INSERT INTO orders (id, quantity) VALUES (7, 3)'),
				"$name has the unique index");
			ok(!$target->accepts('INSERT INTO orders (id) VALUES (8)'), "$name has NOT NULL");
			ok($target->accepts('INSERT INTO orders (id, quantity) VALUES (9, -1)'), "$name gets no check");
			rows_are($target, 'SELECT item FROM orders WHERE id = 9', ['bread'], 'the default is applied');
		}
	};

scenario 'excluded tables without a usable key' => sub ($shop) {
	my $source = $shop->source;
	$shop->add_feed;
	$source->run('CREATE TABLE tmp_old AS SELECT 1 AS id');
	$shop->start(exclude => ['tmp_*']);
	$source->run('CREATE TABLE tmp_new (id integer PRIMARY KEY DEFERRABLE)', 'INSERT INTO tmp_new VALUES (1)');
	ok($source->accepts("UPDATE $_ SET id = 2"), "the application can update $_") for qw(tmp_old tmp_new);
};

done_testing;
