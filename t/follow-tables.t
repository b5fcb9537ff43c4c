#!/usr/bin/perl
# follow-tables.t - mirror follows tables that are created, renamed, emptied and dropped
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

follows 'tables are created from queries', change => <<~'SQL';
	CREATE TABLE totals AS SELECT n AS id, n * 2 AS amount FROM generate_series(1, 30) n;
	UPDATE totals SET amount = 0 WHERE id < 4;
	SELECT * INTO old_orders FROM orders;
	CREATE TABLE next_orders (LIKE orders INCLUDING ALL);
	SQL

follows 'CREATE TABLE AS under EXPLAIN ANALYZE, which fires no trigger', change => <<~'SQL';
	EXPLAIN ANALYZE CREATE TABLE unannounced AS SELECT n AS id FROM generate_series(1, 5) n;
	INSERT INTO unannounced VALUES (6);
	SQL

follows 'two tables swap their names',
	before => 'CREATE TABLE staging (code text PRIMARY KEY)',
	change => <<~'SQL';
	BEGIN;
	INSERT INTO staging VALUES ('before');
	ALTER TABLE orders RENAME TO spare;
	ALTER TABLE staging RENAME TO orders;
	ALTER TABLE spare RENAME TO staging;
	INSERT INTO orders VALUES ('after');
	COMMIT;
	UPDATE staging SET quantity = 9;
	SQL

follows 'a table is dropped and created again, and another lives for a moment', change => <<~'SQL';
	INSERT INTO orders VALUES (2, 'jam', 1);
	DROP TABLE orders;
	CREATE TABLE orders (code text PRIMARY KEY);
	INSERT INTO orders VALUES ('a');
	CREATE TABLE fleeting AS SELECT 1 AS id;
	ALTER TABLE fleeting ADD luck float8 DEFAULT random();
	DROP TABLE fleeting;
	SQL

follows 'TRUNCATE CASCADE between rows',
	before => <<~'SQL',
	CREATE TABLE lines (order_id integer REFERENCES orders);
	INSERT INTO lines VALUES (1);
	SQL
	change => <<~'SQL';
	BEGIN;
	INSERT INTO orders VALUES (2, 'jam', 1);
	TRUNCATE orders CASCADE;
	INSERT INTO orders VALUES (1, 'oil', 1);
	COMMIT;
	SQL

follows 'schemas are created, renamed and dropped with their tables',
	before => 'CREATE SCHEMA attic CREATE TABLE boxes (id integer PRIMARY KEY)',
	change => <<~'SQL';
	CREATE SCHEMA sales CREATE TABLE leads (id integer PRIMARY KEY);
	INSERT INTO sales.leads VALUES (1);
	ALTER TABLE orders SET SCHEMA sales;
	ALTER SCHEMA sales RENAME TO trade;
	INSERT INTO trade.orders VALUES (2, 'jam', 1);
	DROP SCHEMA attic CASCADE;
	SQL

follows 'tables become logged and unlogged',
	before => 'CREATE UNLOGGED TABLE cache AS SELECT 1 AS id',
	change => <<~'SQL',
	INSERT INTO cache VALUES (2);
	ALTER TABLE cache SET LOGGED;
	UPDATE cache SET id = 3 WHERE id = 1;
	ALTER TABLE orders SET UNLOGGED;
	CREATE TEMPORARY TABLE scratch AS SELECT 1 AS id;
	SQL
	then => sub ($shop) {
		tables_are($shop->target('sqlite'), ['cache'], 'an unlogged table is dropped from the target');
	};

follows 'a table is unlogged for a while', change => <<~'SQL';
	ALTER TABLE orders SET UNLOGGED;
	UPDATE orders SET id = 5;
	ALTER TABLE orders SET LOGGED;
	INSERT INTO orders VALUES (6, 'jam', 1);
	SQL

follows 'DDL inside a function and under the replica role', change => <<~'SQL';
	DO $$ BEGIN EXECUTE 'ALTER TABLE orders ADD note text'; UPDATE orders SET note = 'gift'; END $$;
	SET session_replication_role = replica;
	ALTER TABLE orders RENAME note TO remark;
	RESET session_replication_role;
	SQL

done_testing;
