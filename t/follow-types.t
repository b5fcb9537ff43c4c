#!/usr/bin/perl
# follow-types.t - mirror follows tables that change through a user-defined type
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $SIZES = <<~'SQL';
	CREATE TYPE size AS ENUM ('small', 'large');
	CREATE TABLE cups (id integer PRIMARY KEY, size size DEFAULT 'small', offered size[]);
	INSERT INTO cups VALUES (1, 'small', '{small,large}'), (2, 'large', NULL);
	CREATE TABLE keyless_cups AS SELECT size FROM cups;
	SQL

my $ADDRESSES = <<~'SQL';
	CREATE TYPE address AS (street text, floor integer);
	CREATE TABLE homes (id integer PRIMARY KEY, address address);
	INSERT INTO homes VALUES (1, ('Elm Row', 2)), (2, NULL);
	SQL

follows 'an enum gains a label, which is used at once', before => $SIZES, change => <<~'SQL';
	ALTER TYPE size ADD VALUE 'medium' BEFORE 'large';
	INSERT INTO cups VALUES (3, 'medium', '{medium}');
	SQL

follows 'the labels of an enum swap, which changes stored values', before => $SIZES, change => <<~'SQL';
	ALTER TYPE size RENAME VALUE 'small' TO 'tiny';
	INSERT INTO cups VALUES (3, 'tiny');
	ALTER TYPE size RENAME VALUE 'large' TO 'small';
	ALTER TYPE size RENAME VALUE 'tiny' TO 'large';
	DELETE FROM keyless_cups WHERE size = 'large';
	SQL

follows 'an enum is replaced by a new one of its name', before => $SIZES, change => <<~'SQL';
	BEGIN;
	DROP TABLE keyless_cups;
	ALTER TYPE size RENAME TO old_size;
	CREATE TYPE size AS ENUM ('huge', 'large', 'small');
	ALTER TABLE cups ALTER size DROP DEFAULT, ALTER size TYPE size USING size::text::size;
	DROP TYPE old_size CASCADE;
	COMMIT;
	INSERT INTO cups VALUES (3, 'huge');
	SQL

follows 'a composite type gains, renames and loses fields', before => $ADDRESSES, change => <<~'SQL';
	ALTER TYPE address ADD ATTRIBUTE town text;
	INSERT INTO homes VALUES (3, ('Oak Lane', 1, 'Leith'));
	ALTER TYPE address RENAME ATTRIBUTE street TO road;
	ALTER TYPE address DROP ATTRIBUTE floor;
	INSERT INTO homes VALUES (4, ('Ash Way', 'Perth'));
	SQL

follows 'a typed table changes with its type',
	before => <<~'SQL',
	CREATE TYPE contact AS (id integer, phone integer);
	CREATE TABLE suppliers OF contact (PRIMARY KEY (id));
	INSERT INTO suppliers VALUES (1, 555);
	SQL
	change => <<~'SQL';
	ALTER TYPE contact ADD ATTRIBUTE email text CASCADE;
	ALTER TYPE contact ALTER ATTRIBUTE phone TYPE text CASCADE;
	INSERT INTO suppliers VALUES (2, 'none', 'post');
	SQL

follows 'domains bring defaults, are renamed, and take columns with them', change => <<~'SQL';
	CREATE DOMAIN rating AS integer DEFAULT 3 CHECK (VALUE < 6);
	CREATE DOMAIN code AS varchar(4);
	ALTER TABLE orders ADD stars rating, ADD coupon code;
	ALTER DOMAIN rating DROP CONSTRAINT rating_check;
	INSERT INTO orders VALUES (2, 'jam', 1, 10, 'x');
	ALTER DOMAIN rating RENAME TO score;
	DROP DOMAIN code CASCADE;
	SQL

follows 'a type nests deeper than a description may', before => <<~'SQL', change => <<~'SQL';
	CREATE TYPE nest0 AS (inner_part integer);
	DO 'BEGIN FOR n IN 1..690 LOOP EXECUTE format(''CREATE TYPE nest%s AS (inner_part nest%s)'', n, n - 1); END LOOP; END';
	CREATE TABLE dolls (id integer PRIMARY KEY, doll nest690);
	INSERT INTO dolls VALUES (1, '()');
	SQL
	ALTER TABLE dolls ADD name text;
	SQL

done_testing;
