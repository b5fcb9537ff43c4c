#!/usr/bin/perl
# mysql-privacy.t - `hash` and `where` with MySQL's types, and with cascades that log no rows
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Privacy qw(hashed reload replayed_rows rules_for shows_nowhere);

my $BOTH = 'ON DELETE CASCADE ON UPDATE CASCADE';

on_each_mysql sub ($server) {
	scenario_on $server, 'cascades, and types of its own' => sub ($shop) {
		my %rules = rules_for(
			team => { where => { firm => [ 1, 9 ] } },
			person => { where => { active => ['true'] }, hash => [qw(mood pay)] },
			firm => { hash => ['code'] },
			brand => { hash => ['code'] });
		my $targets = [ $shop->add_database($server, 'alike', %rules), $shop->add_postgres('other', %rules) ];
		my $feed = $shop->add_feed('feed', %rules);
		$shop->source->run(<<~"SQL");
			CREATE TABLE firm (id int PRIMARY KEY, code varchar(12) UNIQUE);
			CREATE TABLE brand (code varchar(12) PRIMARY KEY,
				FOREIGN KEY (code) REFERENCES firm (code) $BOTH);
			CREATE TABLE team (id int PRIMARY KEY, firm int, FOREIGN KEY (firm) REFERENCES firm (id) $BOTH);
			CREATE TABLE person (id int PRIMARY KEY, team int, active boolean, pay decimal(6, 2),
				mood enum('private-calm', 'private-wild') DEFAULT 'private-calm',
				FOREIGN KEY (team) REFERENCES team (id) $BOTH);
			INSERT INTO firm VALUES (1, 'private-a'), (2, 'private-b'), (3, 'private-c');
			INSERT INTO brand SELECT code FROM firm;
			INSERT INTO team VALUES (10, 1), (11, 1), (20, 2), (30, 3);
			INSERT INTO person (id, team, active, pay)
				VALUES (1, 10, true, 7.5), (2, 11, true, 1), (3, 20, true, 0),
					(4, 30, true, 1), (5, 10, false, 1);
			SQL
		$shop->start;
		$shop->replicate('DELETE FROM team WHERE id = 11');
		unlike($shop->service->log_text, qr/target (?:alike|other): cannot follow/,
			'a cascade that leaves the filter alone needs no copy');
		$shop->replicate(<<~'SQL');
			DELETE FROM firm WHERE id = 3;
			UPDATE firm SET id = 9, code = 'private-z' WHERE id = 2;
			UPDATE firm SET id = 5 WHERE id = 1;
			SQL
		rows_are($targets, 'SELECT * FROM team', ['20|9'], 'cascades move rows in and out');
		is_deeply(replayed_rows($feed, 'team', 'id', 'firm'), ['20|9'], 'in a feed too');
		my $calm = hashed('private-calm');
		rows_are($targets, 'SELECT id, pay, mood FROM person',
			[ '1|' . hashed('7.5') . "|$calm", '3|' . hashed(0) . "|$calm" ],
			'and go on through rows that the target lacks');
		rows_are($targets, 'SELECT id FROM firm JOIN brand USING (code)', [ 5, 9 ], 'hashed references follow');
		rows_are($targets, 'SELECT count(*) FROM brand', [2], 'and their old rows go');
		shows_nowhere([ $targets->[1], $feed ], 'private-', 'no plain value or label shows');

		$rules{map}{orders} = { hash => [qw(id item)] };
		$shop->configure_targets($targets, %rules);
		reload($shop);
		$shop->catch_up;
		rows_are($targets, 'SELECT id, item FROM orders', [ hashed(1) . '|' . hashed('tea') ],
			'a key is hashed later');
	};

	scenario_on $server, 'a partition that is exchanged' => sub ($shop) {
		my $feed = $shop->add_feed('feed', rules_for(orders => { hash => ['item'] }));
		$shop->source->run('CREATE TABLE spare LIKE orders', 'ALTER TABLE orders PARTITION BY HASH (id)');
		$shop->start;
		$shop->replicate('ALTER TABLE orders EXCHANGE PARTITION p0 WITH TABLE spare');
		is_deeply(replayed_rows($feed, 'spare', 'item'), [ hashed('tea') ], 'its rows take their rules along');
	};
};

done_testing;
