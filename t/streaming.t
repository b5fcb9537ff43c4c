#!/usr/bin/perl
# streaming.t - row changes reach every kind of target
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

# 12 kB that do not compress, so that PostgreSQL stores them out of line.
my $LONG_TEXT = q{(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)};

# A feed makes the reader ask for whole rows, so the SQL targets are also tried without one.
sub streams ($name, $before, @changes) {
	for my $with_feed (0, 1) {
		scenario $name . ($with_feed ? ', with a feed' : '') => sub ($shop) {
			my $targets = [ $shop->add_sql_targets->@*, $with_feed ? $shop->add_feed : () ];
			$shop->source->run($before);
			$shop->start;
			for my $change (@changes) {
				my ($behaviour, $script) = @$change;
				$shop->replicate($script);
				is_replica($shop->source, $targets, $behaviour);
			}
		};
	}
	return;
}

streams 'keys', <<~'SQL',
	CREATE TABLE seats (hall text, id integer, guest text UNIQUE, PRIMARY KEY (id, hall));
	INSERT INTO seats VALUES ('a', 1, 'ann'), ('a', 2, 'bob'), ('b', 1, 'cat');
	SQL
	[ 'a row follows its key through several moves', <<~'SQL' ],
		BEGIN;
		UPDATE orders SET id = 2;
		UPDATE orders SET id = 3, quantity = NULL;
		INSERT INTO orders VALUES (1, 'jam', 5);
		COMMIT;
		SQL
	[ 'two rows swap their keys', <<~'SQL' ],
		BEGIN;
		UPDATE orders SET id = 0 WHERE id = 1;
		UPDATE orders SET id = 1 WHERE id = 3;
		UPDATE orders SET id = 3 WHERE id = 0;
		COMMIT;
		SQL
	[ 'two rows swap a unique value', <<~'SQL' ],
		BEGIN;
		UPDATE seats SET guest = 'nobody' WHERE guest = 'ann';
		UPDATE seats SET guest = 'ann' WHERE guest = 'bob';
		UPDATE seats SET guest = 'bob' WHERE guest = 'nobody';
		COMMIT;
		SQL
	[ 'a key and a unique value are used again after a delete', <<~'SQL' ],
		BEGIN;
		DELETE FROM seats WHERE id = 1;
		INSERT INTO seats VALUES ('c', 9, 'cat'), ('b', 1, 'dan'), ('c', 8, 'eve');
		DELETE FROM seats WHERE guest = 'eve';
		COMMIT;
		SQL
	[ 'what was rolled back never arrives', <<~'SQL' ];
		BEGIN;
		DELETE FROM orders;
		ROLLBACK;
		BEGIN;
		UPDATE orders SET quantity = 7;
		SAVEPOINT doubt;
		DELETE FROM seats;
		ROLLBACK TO doubt;
		COMMIT;
		SQL

streams 'no key', <<~'SQL',
	CREATE TABLE visits (page text, weight float8, detail json, spot point);
	INSERT INTO visits SELECT 'home', 0.1, '{"a": 1}', '(1,2)' FROM generate_series(1, 3);
	INSERT INTO visits SELECT FROM generate_series(1, 2);
	SQL
	[ 'equal rows are all kept', 'INSERT INTO visits SELECT * FROM visits' ],
	[ 'an update changes one of several equal rows',
		q{UPDATE visits SET page = 'cart' WHERE ctid = (SELECT min(ctid) FROM visits WHERE page = 'home')} ],
	[ 'a delete removes one of several rows of NULLs',
		'DELETE FROM visits WHERE ctid = (SELECT min(ctid) FROM visits WHERE page IS NULL)' ],
	[ 'rows come, change and go in one transaction', <<~'SQL' ];
		BEGIN;
		INSERT INTO visits (page) VALUES ('help'), ('help');
		UPDATE visits SET page = 'home' WHERE page = 'help';
		DELETE FROM visits WHERE page = 'home' AND weight IS NOT NULL;
		COMMIT;
		SQL

streams 'values stored out of line', <<~"SQL",
	CREATE TABLE manuals (id integer PRIMARY KEY, code integer UNIQUE, body text);
	INSERT INTO manuals SELECT n, n, n || $LONG_TEXT FROM generate_series(1, 3) n;
	CREATE TABLE drafts AS SELECT * FROM manuals;
	SQL
	[ 'an unchanged value survives an update', 'UPDATE manuals SET code = code + 10; UPDATE drafts SET code = 0' ],
	[ 'an unchanged value moves with its key', 'UPDATE manuals SET id = id + 10' ],
	[ 'unchanged values follow a swap of keys', <<~'SQL' ],
		BEGIN;
		UPDATE manuals SET id = 0 WHERE id = 11;
		UPDATE manuals SET id = 11 WHERE id = 12;
		UPDATE manuals SET id = 12 WHERE id = 0;
		COMMIT;
		SQL
	[ 'a value written earlier in the transaction counts as unchanged', <<~"SQL" ];
		BEGIN;
		INSERT INTO manuals VALUES (4, 4, 'new' || $LONG_TEXT);
		UPDATE manuals SET body = 'edited' || body WHERE id = 13;
		UPDATE manuals SET id = id + 100, code = -code;
		COMMIT;
		SQL

scenario 'a large transaction' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->source->run(<<~'SQL');
		BEGIN;
		INSERT INTO orders SELECT n, 'item ' || n, n FROM generate_series(2, 60000) n;
		UPDATE orders SET quantity = 0 WHERE id % 10 = 0;
		DELETE FROM orders WHERE id > 50000;
		COMMIT;
		SQL
	my $wait = $shop->spawn_wait;
	my %counts_seen;
	poll_until('the transaction has arrived', sub {
		$counts_seen{ $_->value('SELECT count(*) FROM orders') } = 1 for @$targets;
		return $wait->has_exited;
	});
	is_deeply([ grep { $_ != 1 && $_ != 50_000 } keys %counts_seen ], [],
		'no reader of a target sees a part of it');
	is_replica($shop->source, $targets, 'all of it arrives');
	is($feed->line_count, 60_000 + 6_000 + 10_000, 'the feed has an event for every change');
};

done_testing;
