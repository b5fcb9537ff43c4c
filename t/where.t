#!/usr/bin/perl
# where.t - a target gets only the rows that pass `where`, as they come to pass it and cease to
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Privacy qw(hashed reload replayed_rows rules_for shows_nowhere);

scenario 'values are compared by their type' => sub ($shop) {
	my $uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11';
	my %cases = (    # type, what the rule says, a value that passes, one that does not
		whole => [ 'integer', '36.0', 36, 360 ],
		scaled => [ 'numeric(6,2)', '+3.6e1', 36, 3.6 ],
		floating => [ 'real', '.10', 0.1, 0.01 ],
		cash => [ 'money', '1234.5', 1234.5, 1234 ],
		flag => [ 'boolean', 'Yes', 'true', 'false' ],
		padded => [ 'char(5)', 'eu', 'eu', 'EU' ],
		exact => [ 'text', 'eu', 'eu', 'eu ' ],
		empty => [ 'text', '', '', undef ],
		absent => [ 'text', undef, undef, 'null' ],
		unique_id => [ 'uuid', uc $uuid, $uuid, $uuid =~ tr/a/b/r ],
		moment => [ 'timestamptz', '2024-02-29T10:00:00.500Z', '2024-02-29 12:00:00.5+02', '2024-02-29' ]);
	my %map = map { $_ => { where => { value => [ $cases{$_}[1] ] } } } keys %cases;
	my $target = $shop->add_sqlite('local', map => \%map);
	for my $name (keys %cases) {
		my ($type, undef, @values) = $cases{$name}->@*;
		$shop->source->run("CREATE TABLE $name (id integer PRIMARY KEY, value $type)");
		$shop->source->run(sprintf "INSERT INTO $name VALUES (1, %s), (2, %s)",
			map { defined ? "'$_'" : 'NULL' } @values);
	}
	$shop->start;
	rows_are($target, "SELECT id FROM $_", [1], $_) for sort keys %cases;

	for my $wrong ([ whole => 'many' ], [ whole => '36.5' ], [ moment => '2024-02-29 10:00:00+02' ]) {
		my ($table, $value) = @$wrong;
		$shop->configure_targets([$target], map => { $table => { where => { value => [$value] } } });
		reload($shop);
		mentions($shop->rests('halted'), [ 'where', $table, $value ], "$value cannot be there, and halts");
	}
};

scenario 'rows move in and out' => sub ($shop) {
	my %rules = rules_for(
		orders => { where => { region => [qw(eu uk)] }, omit => ['region'] },
		counts => { where => { zone => [1] }, hash => ['zone'] },
		visits => { where => { zone => [1], day => [ 1, 2 ] } });
	my $targets = $shop->add_sql_targets(%rules);
	my $soft = $shop->add_sqlite('soft', %rules, write_mode => 'soft_delete');
	my $history = $shop->add_sqlite('history', %rules, write_mode => 'append');
	my $feed = $shop->add_feed('feed', %rules);
	$shop->source->run(<<~'SQL');
		ALTER TABLE orders ADD region text, ADD essay text, ALTER essay SET STORAGE EXTERNAL;
		UPDATE orders SET region = 'eu';
		INSERT INTO orders VALUES (2, 'outside', 1, 'us', repeat('x', 9000)), (77777, 'outside', 1, 'us', NULL);
		CREATE TABLE counts (id integer PRIMARY KEY, zone integer);
		INSERT INTO counts VALUES (1, 1), (2, 2), (77777, 2);
		CREATE TABLE visits (zone integer, day integer);
		INSERT INTO visits VALUES (1, 1), (1, 1), (1, 3), (2, 1);
		SQL
	$shop->start;
	$shop->replicate(<<~'SQL');
		UPDATE orders SET region = 'uk', item = 'jam' WHERE id = 2;
		UPDATE orders SET region = 'us', item = 'outside' WHERE id = 1;
		UPDATE orders SET id = 3, region = 'eu' WHERE id = 2;
		UPDATE orders SET quantity = 5 WHERE id = 77777;
		UPDATE counts SET zone = zone + 1 WHERE id <> 2;
		UPDATE counts SET zone = 1 WHERE id = 2;
		DELETE FROM orders WHERE id = 77777;
		DELETE FROM counts WHERE id = 77777;
		UPDATE visits SET day = 4 - day;
		SQL
	rows_are($targets, 'SELECT id, item, length(essay) FROM orders', ['3|jam|9000'], 'a row that enters is whole');
	rows_are($targets, 'SELECT * FROM counts', [ '2|' . hashed(1) ], 'a hashed column is judged unhashed');
	rows_are($targets, 'SELECT * FROM visits', ['1|1'], 'a row with no key must meet every condition');
	rows_are($soft, 'SELECT id, item, _instar_deleted FROM orders', [qw(1|tea|1 2|jam|1 3|jam|0)],
		'a row that leaves is marked, with the values that it had');
	rows_are($history, 'SELECT _instar_op, id FROM orders', [qw(read|1 insert|2 delete|1 delete|2 insert|3)],
		'a history has it come and go');
	is_deeply($feed->summary(TableName => 'public.counts'), [ 'SELECT 1', 'DELETE 1', 'INSERT 2' ],
		'so has a feed');
	shows_nowhere([ $soft, $history, $feed ], qr/outside|\b77777\b/, 'a row that does not pass never shows');
};

scenario 'the filter or its column changes' => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $keeping = $shop->add_sqlite('keeping', on_destroy => 'keep');
	my $history = $shop->add_sqlite('history', write_mode => 'append');
	my $feed = $shop->add_feed;
	my $filter_by = sub ($where) {
		$shop->configure_targets([ @$targets, $keeping, $history, $feed ],
			map => { counts => { where => $where } });
	};
	my $all_have = sub ($ids, $name) {
		$shop->catch_up;
		rows_are($targets, 'SELECT id FROM counts', $ids, $name);
		rows_are($keeping, 'SELECT id FROM counts', [ @$ids, 9 ], $name);
		rows_are($history,
			'SELECT id FROM (SELECT id, _instar_op, max(_instar_position) FROM counts GROUP BY id)'
				. q{ WHERE _instar_op <> 'delete'}, $ids, $name);
		is_deeply(replayed_rows($feed, 'counts', 'id'), $ids, "$name (feed)");
	};
	$shop->source->run('CREATE TABLE counts (id integer PRIMARY KEY, zone integer)',
		'INSERT INTO counts VALUES (9, 1)');
	$shop->start;
	$shop->replicate('TRUNCATE counts', 'INSERT INTO counts VALUES (1, 1), (2, 2), (3, 3), (77777, 7)');
	$shop->service->stop;
	$shop->source->run('UPDATE counts SET zone = 3 - zone WHERE id < 3', 'DELETE FROM counts WHERE id = 77777');
	$filter_by->({ zone => [1] });
	$shop->service->start;
	$all_have->([2], 'a new filter meets a backlog with no old rows');
	is_deeply([ grep { /DELETE/ } $feed->summary->@* ], [], 'and no event is a guess');

	$filter_by->({ zone => [ 1, 3 ] });
	reload($shop);
	$all_have->([ 2, 3 ], 'a wider one brings rows');
	$shop->source->run('ALTER TABLE counts RENAME zone TO area',
		'ALTER TABLE counts ALTER area TYPE numeric USING area - 1');
	$all_have->([1], 'it follows a rename, and a rewrite of the values');
	$shop->source->run('ALTER TABLE counts DROP area');
	mentions($shop->rests('halted'), [qw(where zone counts)], 'dropping the column halts');
	$filter_by->({ id => [3] });
	reload($shop);
	$shop->command('resume');
	$all_have->([3], 'another filter ends that');
};

done_testing;
