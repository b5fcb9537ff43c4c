#!/usr/bin/perl
# follow-columns.t - mirror follows changes to columns, also where no row event tells of the new values
use v5.36;
use utf8;
use lib 't/lib';
use Test::More;
use Test::Instar;

follows 'columns are added, renamed and dropped between rows of one transaction', change => <<~'SQL';
	BEGIN;
	INSERT INTO orders VALUES (2, 'jam', 1);
	ALTER TABLE orders ADD note text;
	INSERT INTO orders VALUES (3, 'oil', 1, 'gift');
	ALTER TABLE orders RENAME item TO product;
	UPDATE orders SET product = 'honey' WHERE id = 2;
	SAVEPOINT doubt;
	ALTER TABLE orders DROP note;
	ROLLBACK TO doubt;
	ALTER TABLE orders DROP quantity;
	INSERT INTO orders VALUES (4, 'rye', NULL);
	COMMIT;
	SQL

follows 'names pass from one column to another', change => <<~'SQL';
	BEGIN;
	ALTER TABLE orders RENAME item TO spare;
	ALTER TABLE orders RENAME quantity TO item;
	ALTER TABLE orders RENAME spare TO quantity;
	COMMIT;
	INSERT INTO orders VALUES (2, 'jam', 1);
	ALTER TABLE orders DROP item, ADD item integer;
	SQL

follows 'old rows keep the default that a column was added with', change => <<~'SQL';
	ALTER TABLE orders ADD state text NOT NULL DEFAULT 'it''s "old"', ALTER state SET DEFAULT 'new';
	ALTER TABLE orders ADD placed timestamptz DEFAULT now(), ADD tags text[] DEFAULT '{a,"b c"}';
	INSERT INTO orders VALUES (2, 'jam', 1);
	ALTER TABLE orders ALTER state DROP DEFAULT;
	SQL

follows 'a default is added by the statement that rewrites the table', change => <<~'SQL';
	ALTER TABLE orders ADD rate integer DEFAULT 19, ALTER quantity TYPE bigint;
	ALTER TABLE orders ADD zone text DEFAULT 'eu';
	VACUUM FULL orders;
	UPDATE orders SET quantity = 3;
	SQL

follows 'volatile defaults, serial and identity columns fill old rows',
	before => q{INSERT INTO orders SELECT n, 'jam', n FROM generate_series(2, 20) n},
	change => <<~'SQL';
	ALTER TABLE orders ADD token uuid NOT NULL UNIQUE DEFAULT gen_random_uuid();
	UPDATE orders SET id = -id WHERE id < 5;
	ALTER TABLE orders ADD line serial, ADD ticket bigint GENERATED ALWAYS AS IDENTITY;
	DELETE FROM orders WHERE id = 7;
	INSERT INTO orders (id) VALUES (21);
	SQL

follows 'USING changes values and leaves the description as it was',
	before => 'CREATE TABLE visits AS SELECT 1 AS seconds FROM generate_series(1, 3)',
	change => <<~'SQL';
	ALTER TABLE orders ALTER quantity TYPE integer USING quantity * 100;
	ALTER TABLE visits ALTER seconds TYPE integer USING seconds * 60;
	DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits);
	SQL

follows 'types widen, narrow, round and change kind',
	before => 'ALTER TABLE orders ADD price numeric(8, 3) DEFAULT 1.256, ADD placed timestamp DEFAULT now()',
	change => <<~'SQL';
	ALTER TABLE orders ALTER item TYPE text, ALTER quantity TYPE bigint;
	INSERT INTO orders VALUES (2, repeat('long', 20), 5000000000);
	ALTER TABLE orders ALTER price TYPE numeric(4, 1), ALTER placed TYPE date;
	ALTER TABLE orders ALTER item TYPE integer USING length(item);
	ALTER TABLE orders ALTER quantity TYPE boolean USING quantity > 2;
	INSERT INTO orders VALUES (3, 3, true);
	SQL

follows 'a timestamp gains a zone in a session with settings of its own',
	before => q{ALTER TABLE orders ADD placed timestamp DEFAULT '2024-01-02 03:04'},
	change => <<~'SQL';
	BEGIN;
	SET LOCAL timezone = 'Pacific/Chatham';
	SET LOCAL datestyle = 'SQL, DMY';
	SET LOCAL extra_float_digits = -10;
	SET LOCAL search_path = '';
	ALTER TABLE public.orders ALTER placed TYPE timestamptz;
	ALTER TABLE public.orders ADD due date DEFAULT '03/04/2025', ADD share float8 DEFAULT 0.123456789012345;
	COMMIT;
	SQL

follows 'generated columns have their values',
	before => 'ALTER TABLE orders ADD pairs integer GENERATED ALWAYS AS (quantity / 2) STORED',
	change => <<~'SQL';
	INSERT INTO orders VALUES (2, 'jam', 8);
	ALTER TABLE orders ADD shout text GENERATED ALWAYS AS (upper(item)) STORED;
	UPDATE orders SET quantity = 20, item = 'mate' WHERE id = 1;
	ALTER TABLE orders ALTER pairs DROP EXPRESSION;
	INSERT INTO orders VALUES (3, 'oil', 8, -1);
	SQL

follows 'awkward names and a long statement', change => <<~"SQL";
	CREATE TABLE "Order ""Lines""" ("select" integer PRIMARY KEY, "größe, in cm" text, "a.b\tc" text);
	INSERT INTO "Order ""Lines""" VALUES (1, 'x', 'y');
	ALTER TABLE "Order ""Lines""" /* @{[ 'padding ' x 20_000 ]} */ ADD @{[ 'n' x 63 ]} text DEFAULT 'z';
	UPDATE "Order ""Lines""" SET "select" = 2;
	SQL

follows 'names that differ only in case', postgres_only => 1, change => <<~'SQL';
	ALTER TABLE orders ADD "Item" text DEFAULT 'upper';
	CREATE TABLE "Orders" AS SELECT * FROM orders;
	SQL

done_testing;
