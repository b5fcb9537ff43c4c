#!/usr/bin/perl
# verify.t - `instar verify` names what differs, allows for what the settings leave out, and repairs
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Verify qw(findings_are spawn_verify verify_finds);

my $STOCK = <<~'SQL';
	INSERT INTO orders SELECT n, 'item ' || n, n FROM generate_series(2, 100) n;
	CREATE TABLE visits (page text, hits integer);
	INSERT INTO visits VALUES ('home', 1), ('home', 1), ('help', NULL), ('shop', 2);
	SQL

sub add_all_targets ($shop) {
	my $targets = $shop->add_sql_targets;
	push @$targets, $shop->add_database(Test::Instar::MysqlServer->shared('mariadb'), 'mariadb')
		if Test::Instar::MysqlServer->is_installed('mariadb');
	return $targets;
}

scenario 'differences are named, and repaired' => sub ($shop) {
	my $targets = add_all_targets($shop);
	my ($postgres) = @$targets;
	$shop->add_feed;
	$shop->source->run($STOCK, 'CREATE UNIQUE INDEX ON orders (item)',
		'CREATE TABLE empty (id integer PRIMARY KEY)');
	$shop->start;
	my $clean = $shop->command('verify');
	exits($clean, 0, 'equal targets pass');
	mentions($clean->stdout, [ 'target sqlite: 104 rows in 3 tables: 3 same', 'target feed: skipped' ],
		'it says what was compared, and what was not');
	exits($shop->command('verify', '--target', 'feed'), 1, 'to compare nothing is no success');
	exits($shop->command('verify', '--target', 'nowhere'), 2, 'an unknown target is refused');
	exits($shop->command('verify', 'nothing'), 1, 'an unknown table is refused');

	$_->run(<<~'SQL') for @$targets;
		UPDATE orders SET quantity = NULL WHERE id = 7;
		UPDATE orders SET id = 6363 WHERE id = 8;
		DELETE FROM orders WHERE id BETWEEN 71 AND 100;
		INSERT INTO visits VALUES ('home', 1);
		DELETE FROM visits WHERE page = 'help';
		INSERT INTO empty VALUES (1);
		SQL
	my $untouched = 'SELECT xmin FROM orders WHERE id IN (1, 50) UNION ALL SELECT xmin FROM visits WHERE hits = 2';
	my $versions = $postgres->rows($untouched);
	my $different = $shop->command('verify');
	exits($different, 5, 'differences exit 5');
	mentions(
		$different->stdout,
		[
			'public.orders: different: 1 changed, 31 missing, 1 stray', 'changed  id=7 (in quantity)',
			'missing  id=8', 'stray    id=6363', 'and 11 more', 'missing  page="help", hits=NULL',
			'stray    page="home", hits=1', 'public.empty: different: 1 stray',
		],
		'each is counted, and the first are named'
	);
	rows_are($targets, 'SELECT count(*) FROM orders', [70], 'nothing is written');
	verify_finds($shop, [qw(visits --target sqlite --repair)], 0, ['visits repaired 1 missing 1 stray'],
		'one table of one target is repaired');
	rows_are($postgres, 'SELECT count(*) FROM visits WHERE hits = 1', [3], 'the other targets are left alone');
	exits($shop->command('verify', '--repair'), 0, '--repair exits 0');
	is_replica($shop->source, $targets, 'all is mended, though a stray row held a unique value');
	rows_are($postgres, $untouched, $versions, 'rows that were right are not written');
};

scenario 'a lost table or column, and a halt' => sub ($shop) {
	my $targets = add_all_targets($shop);
	$shop->source->run($STOCK);
	$shop->start;
	$_->run('DROP TABLE visits', 'ALTER TABLE orders DROP COLUMN quantity') for @$targets;
	my $report = verify_finds($shop, [], 5, [ 'orders different', 'visits different' ], 'both are differences');
	my @reasons = map { $_->{reason} } $report->{sqlite}{tables}->@*;
	mentions("@reasons", [ 'column "quantity"', 'table "visits"' ], 'both are named');
	verify_finds($shop, ['--repair'], 0, [ 'orders repaired', 'visits repaired' ], 'both are repaired');
	is_replica($shop->source, $targets, 'the targets are whole again');

	for my $way_out ([ 'verify', '--repair' ], ['resync']) {
		$_->run('DELETE FROM orders WHERE id < 4', 'DELETE FROM visits') for @$targets;
		$shop->source->run('UPDATE orders SET quantity = quantity + 1', 'UPDATE visits SET hits = hits + 1');
		mentions($shop->rests('halted'), ['edited by hand'], 'rows that were deleted by hand halt');
		my $halted = $shop->command('verify');
		exits($halted, 1, 'a halted target cannot be compared');
		mentions($halted->stdout, ['edited by hand'], 'the reason of the halt is given');
		$shop->go_on(@$way_out);
		is_replica($shop->source, $targets, "@$way_out ends the halt");
	}
};

scenario 'what the settings leave out is no difference' => sub ($shop) {
	my %map = (table => 'sales', columns => { quantity => 'n' }, hash => ['item'], where => { id => [ 1, 2, 3 ] });
	my $mapped = $shop->add_postgres('mapped', map => { orders => \%map }, hash_key => 'pepper');
	my $basic = $shop->add_sqlite('basic', evolution => 'basic');
	my $soft = $shop->add_postgres('soft', write_mode => 'soft_delete');
	my $keeping = $shop->add_sqlite('keeping', on_destroy => 'keep');
	my $narrow = $shop->add_postgres('narrow', evolution => 'none', on_bad_value => 'set_aside');
	$narrow->run('CREATE TABLE orders (id integer PRIMARY KEY, item varchar(6), quantity numeric(8, 2), own text)');
	$shop->add_sqlite('history', write_mode => 'append');
	$shop->source->run($STOCK);
	$shop->start;
	$shop->replicate(<<~'SQL');
		TRUNCATE visits;
		INSERT INTO visits VALUES ('news', 3), ('cart', 4);
		DELETE FROM orders WHERE id = 3;
		ALTER TABLE orders ADD tier integer DEFAULT 5;
		ALTER TABLE visits ADD tier integer DEFAULT 5;
		SQL
	$narrow->run(q{UPDATE orders SET own = 'mine'});
	my $clean = $shop->command('verify');
	exits($clean, 0, 'there is no false alarm');
	mentions($clean->stdout,
		[ 'may be NULL: tier', 'sets aside: 91', 'does not take: tier', 'keeps rows', 'append' ],
		'it says what it has left out');

	$mapped->run('DELETE FROM sales WHERE id = 2', q{INSERT INTO sales VALUES (9, 'x', 9, 5)});
	$basic->run('UPDATE orders SET tier = 6 WHERE id = 1', q{DELETE FROM visits WHERE page = 'news'});
	$soft->run('UPDATE orders SET _instar_deleted = NOT _instar_deleted WHERE id IN (3, 4)');
	$keeping->run(q{DELETE FROM visits WHERE page = 'news'});
	$narrow->run('UPDATE orders SET quantity = 2.01 WHERE id = 1');
	my %expected = (
		mapped => ['orders repaired 1 missing 1 stray'],
		basic => [ 'orders repaired 1 changed', 'visits repaired 1 missing' ],
		soft => ['orders repaired 1 missing 1 stray'],
		keeping => ['visits repaired 1 missing'],
		narrow => ['orders repaired 1 changed'],
	);
	verify_finds($shop, [ '--repair', '--target', $_ ], 0, $expected{$_}, "real differences are found ($_)")
		for sort keys %expected;
	rows_are($basic, 'SELECT id FROM orders WHERE tier IS NOT NULL', [1], 'a repair leaves old rows NULL');
	rows_are($soft, 'SELECT id FROM orders WHERE _instar_deleted', [3], 'it marks a stray row as deleted');
	rows_are($keeping, 'SELECT count(*) FROM visits', [6], 'it spares rows that were kept');
	rows_are($narrow, 'SELECT DISTINCT own FROM orders', ['mine'], 'it spares the columns of others');

	$mapped->run('ALTER TABLE sales ALTER item TYPE varchar(9) USING left(item, 9)');
	verify_finds($shop, [qw(orders --target mapped)], 5, ['orders different 2 unfit'], 'an unfit row is no stray');
};

scenario 'a table that was never copied' => sub ($shop) {
	my $target = $shop->add_sqlite('sqlite');
	$shop->start(snapshot => false);
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$target->run('UPDATE orders SET quantity = 0');
	verify_finds($shop, ['--repair'], 0, ['orders repaired 1 changed'], 'the rows that it has are compared');
	rows_are($target, 'SELECT * FROM orders', ['2|jam|1'], 'the others are not brought');
};

scenario 'interruptions' => sub ($shop) {
	my $target = $shop->add_postgres('replica');
	$shop->source->run($STOCK);
	$shop->start;
	$target->run('UPDATE orders SET quantity = 0 WHERE id = 9');
	my $lock = $shop->source->session;
	my $tallies = q{SELECT count(*) FROM pg_class WHERE relname LIKE '\_instar\_tally%'};

	# The lock holds a verify up in the middle of its work.
	my $held_verify = sub (@arguments) {
		$lock->run('BEGIN', 'LOCK orders');
		my $verify = spawn_verify($shop, @arguments);
		poll_until('the comparison has begun', sub { $target->value($tallies) });
		return $verify;
	};

	my $verify = $held_verify->();
	is($shop->status->{state}, 'running', 'the pipeline is running meanwhile');
	$shop->replicate(q{INSERT INTO visits VALUES ('news', 3)});
	my $queued = spawn_verify($shop);
	$shop->crash($_) for qw(replica source);
	$lock->run('COMMIT');
	findings_are($verify, 5, ['orders different 1 changed'], 'it outlives its workers, and holds no stream up');
	findings_are($queued, 5, ['orders different 1 changed'], 'a second one waits for its turn');

	$held_verify->()->abort;
	rows_become($target, $tallies, [0], 'once its client has gone, the writer lets go');
	exits($shop->command('verify', '--timeout', '0.2'), 4, 'it times out');
	$lock->run('COMMIT');
	rows_become($target, $tallies, [0], 'and lets go then too');

	$verify = $held_verify->();
	$shop->command('stop')->must_succeed;
	$lock->run('COMMIT');
	exits($verify->finish, 1, 'a stop ends it');
	mentions($shop->command('verify')->stderr, ['instar start shop'], 'a stopped pipeline is refused');
	$shop->go_on('start');
	verify_finds($shop, ['--repair'], 0, ['orders repaired 1 changed'], 'the next one works');

	$verify = $held_verify->();
	$lock->run('ALTER TABLE orders DROP CONSTRAINT orders_pkey', 'INSERT INTO orders VALUES (1)', 'COMMIT');
	findings_are($verify, 0, [], 'a table that loses its key meanwhile is compared anew');

	$verify = $held_verify->('orders');
	$lock->run('DROP TABLE orders', 'CREATE TABLE orders (id integer PRIMARY KEY)', 'COMMIT');
	exits($verify->finish, 1, 'a table that was asked for and is dropped meanwhile does not pass');
};

done_testing;
