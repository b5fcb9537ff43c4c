#!/usr/bin/perl
# follow-partitions.t - a partitioned table arrives as one table; tables that inherit arrive each for itself
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $SALES = <<~'SQL';
	CREATE TABLE sales (id integer, year integer, amount integer, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
	CREATE TABLE sales_23 PARTITION OF sales FOR VALUES IN (23);
	CREATE TABLE sales_24 PARTITION OF sales FOR VALUES IN (24) PARTITION BY HASH (id);
	CREATE TABLE sales_24_all PARTITION OF sales_24 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
	INSERT INTO sales SELECT n, 23 + n % 2, n FROM generate_series(1, 10) n;
	SQL

my $VEHICLES = <<~'SQL';
	CREATE TABLE vehicles (id integer PRIMARY KEY, wheels integer);
	CREATE TABLE trucks (load integer) INHERITS (vehicles);
	INSERT INTO vehicles VALUES (1, 2);
	INSERT INTO trucks VALUES (1, 6, 900), (2, 8, 2000);
	SQL

follows 'rows move between partitions, old and new', before => $SALES, change => <<~'SQL';
	CREATE TABLE sales_other PARTITION OF sales DEFAULT;
	UPDATE sales SET year = year + 1 WHERE id < 5;
	INSERT INTO sales_23 VALUES (11, 23, 0);
	SQL

follows 'a table with rows and another column order is attached',
	before => $SALES . <<~'SQL',
	CREATE TABLE sales_25 (amount integer, gone text, year integer NOT NULL, id integer NOT NULL);
	ALTER TABLE sales_25 DROP gone;
	INSERT INTO sales_25 VALUES (500, 25, 1), (600, 25, 2);
	SQL
	change => <<~'SQL';
	ALTER TABLE sales ATTACH PARTITION sales_25 FOR VALUES IN (25);
	UPDATE sales SET amount = amount + 1 WHERE id = 1;
	INSERT INTO sales VALUES (3, 25, 700);
	SQL

follows 'a partition is detached, and goes on as a table', before => $SALES, change => <<~'SQL';
	ALTER TABLE sales DETACH PARTITION sales_23;
	UPDATE sales_23 SET amount = 0 WHERE id = 2;
	SQL

follows 'partitions are truncated and dropped', before => $SALES, change => <<~'SQL';
	TRUNCATE sales_23;
	INSERT INTO sales VALUES (2, 23, 99);
	DROP TABLE sales_24;
	SQL

follows 'the root is truncated, altered and renamed', before => $SALES, change => <<~'SQL';
	TRUNCATE sales;
	INSERT INTO sales VALUES (1, 23, 5), (2, 24, 6);
	ALTER TABLE sales ADD region text DEFAULT 'north';
	ALTER TABLE sales ALTER amount TYPE numeric USING amount / 4.0;
	ALTER TABLE sales RENAME TO revenue;
	INSERT INTO revenue VALUES (3, 24, 1.5, 'south');
	SQL

follows 'a partitioned table has no key', change => <<~'SQL';
	CREATE TABLE clicks (day integer) PARTITION BY RANGE (day);
	CREATE TABLE clicks_early PARTITION OF clicks FOR VALUES FROM (0) TO (10);
	CREATE TABLE clicks_late PARTITION OF clicks FOR VALUES FROM (10) TO (20);
	INSERT INTO clicks VALUES (1), (1), (2), (11), (11);
	UPDATE clicks SET day = 12 WHERE day = 2;
	TRUNCATE clicks_early;
	SQL

follows 'a change to a parent reaches its children', before => $VEHICLES, change => <<~'SQL';
	ALTER TABLE vehicles ADD colour text DEFAULT 'red';
	ALTER TABLE vehicles RENAME wheels TO axles;
	ALTER TABLE vehicles ALTER axles TYPE integer USING axles / 2;
	UPDATE vehicles SET colour = 'blue' WHERE id = 1;
	SQL

follows 'children leave, join and are spared', before => $VEHICLES, change => <<~'SQL';
	TRUNCATE ONLY vehicles;
	ALTER TABLE trucks NO INHERIT vehicles;
	CREATE TABLE bikes () INHERITS (vehicles);
	INSERT INTO bikes VALUES (7, 2);
	ALTER TABLE vehicles DROP wheels;
	SQL

done_testing;
