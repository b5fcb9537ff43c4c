#!/usr/bin/perl
# target-policy.t - what a target's on_ddl, halt_scope and on_destroy do with a schema change
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $ADD_NOTE = 'ALTER TABLE orders ADD note text';
my @MIGRATION = (q{INSERT INTO orders VALUES (2, 'jam', 1)}, $ADD_NOTE,
	q{INSERT INTO orders VALUES (3, 'oil', 1, 'gift')});
my @ROWS_BEFORE = ('1|tea|2', '2|jam|1');

my $SALES = <<~'SQL';
	CREATE TABLE sales (year integer PRIMARY KEY) PARTITION BY LIST (year);
	CREATE TABLE sales_23 PARTITION OF sales FOR VALUES IN (23);
	CREATE TABLE sales_24 PARTITION OF sales FOR VALUES IN (24);
	INSERT INTO sales VALUES (23), (24);
	CREATE TABLE carts AS SELECT 1 AS id;
	SQL

scenario 'ignore' => sub ($shop) {
	my $frozen = $shop->add_sql_targets(on_ddl => 'ignore');
	my $follower = $shop->add_sqlite('follower');
	$shop->start;
	$shop->replicate(@MIGRATION);
	rows_are($frozen, 'SELECT * FROM orders', [ @ROWS_BEFORE, '3|oil|1' ], 'rows fill the columns that are there');
	is_replica($shop->source, $follower, 'another target still follows');
	my $counters = $shop->report('mon')->{targets};
	is_deeply([ map { $counters->{$_}{ignored_ddl} } qw(postgres sqlite follower) ], [ 1, 1, 0 ],
		'the change is counted for those that ignore it');
	$shop->source->run('CREATE TABLE carts AS SELECT 1 AS id');
	mentions($shop->rests('halted'), ['carts'], 'rows for a table that the target lacks halt');
};

for my $engine (qw(postgres sqlite)) {
	scenario "halt, in $engine" => sub ($shop) {
		my $add = "add_$engine";
		my $manual = $shop->$add('manual', on_ddl => 'halt');
		my $follower = $shop->add_sqlite('follower');
		my $feed = $shop->add_feed;
		$shop->start;
		$shop->source->run(@MIGRATION);
		my $reason = $shop->rests('halted');
		mentions($reason, [qw(manual public.orders on_ddl resume)],
			'the reason has target, table, setting and way out');
		like($reason, qr/ALTER TABLE \S*orders\S* ADD (?:COLUMN )?"?note/,
			'it has the DDL that would make the table fit');
		ok(holds_soon(sub { !$shop->status->{targets}{manual}{pid} }), 'a halted target has no worker');
		rows_are($manual, 'SELECT * FROM orders', \@ROWS_BEFORE, 'the target has all before the change');
		rows_are($follower, 'SELECT id, note FROM orders', [ '1|NULL', '2|NULL' ],
			'others get the change, and no more');

		exits($shop->command('resume'), 3, 'resume halts again while the table does not fit');
		mentions($shop->rests('halted'), ['note'], 'the difference is named');
		$manual->run($ADD_NOTE);
		$shop->go_on('resume');
		is_replica($shop->source, [ $manual, $follower ], 'resume passes once the table fits');
		is_deeply($feed->summary, [ 'SELECT 1', 'INSERT 2', 'AddColumn', 'INSERT 3' ],
			'no target gets the change twice');
	};
}

scenario 'a change that the target cannot make' => sub ($shop) {
	my $replica = $shop->add_postgres('replica');
	$shop->start;
	$replica->run('CREATE VIEW items AS SELECT item FROM orders');
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'ALTER TABLE orders DROP item');
	mentions($shop->rests('halted'), [qw(replica orders depend resume)],
		'the halt gives the reason and the way out');
	rows_are($replica, 'SELECT * FROM orders', \@ROWS_BEFORE, 'the rows before it are committed');
	$replica->run('DROP VIEW items');
	$shop->go_on('resume');
	is_replica($shop->source, $replica, 'resume sends the change again');
};

scenario 'halt_scope: target' => sub ($shop) {
	my $manual = $shop->add_sql_targets(on_ddl => 'halt', halt_scope => 'target');
	my $feed = $shop->add_feed;
	$shop->start;
	$shop->source->run(@MIGRATION);
	$shop->rests('halted', $_->label) for @$manual;
	ok(holds_soon(sub { $feed->summary->[-1] eq 'INSERT 3' }), 'the other targets go on');
	exits($shop->command('skip-ddl', '--target', 'sqlite'), 0, 'skip-ddl takes a target');
	rows_become($manual->[1], 'SELECT * FROM orders', [ @ROWS_BEFORE, '3|oil|1' ],
		'that one goes on without the change');
	is($shop->status->{targets}{postgres}{state}, 'halted', 'the other stays halted');
	$manual->[0]->run($ADD_NOTE);
	$shop->go_on('resume');
	is_replica($shop->source, $manual->[0], 'it catches up from where it stood');
	is($shop->report('mon')->{targets}{sqlite}{ignored_ddl}, 1, 'the skipped change is counted as ignored');
};

scenario 'halt_scope: table' => sub ($shop) {
	my $targets = $shop->add_sql_targets(on_ddl => 'halt', halt_scope => 'table');
	$shop->source->run('CREATE TABLE carts (id integer PRIMARY KEY)');
	$shop->start;
	$shop->source->run(@MIGRATION, 'DELETE FROM orders WHERE id = 1', 'INSERT INTO carts VALUES (1)');
	rows_become($targets, 'SELECT * FROM carts', [1], 'the other tables go on');
	rows_are($targets, 'SELECT * FROM orders', \@ROWS_BEFORE, 'the halted table stands still');
	exits($shop->spawn_wait->finish, 3, 'wait exits 3');
	mentions($shop->command('status')->stdout, ['public.orders'], 'status names the table');
	$_->run($ADD_NOTE) for @$targets;
	$shop->go_on('resume');
	is_replica($shop->source, $targets, 'resume copies the table again');
};

scenario 'on_destroy: keep' => sub ($shop) {
	my $targets = $shop->add_sql_targets(on_destroy => 'keep');
	$shop->source->run($SALES);
	$shop->start;
	$shop->replicate('TRUNCATE orders', q{INSERT INTO orders VALUES (2, 'jam', 1)}, 'DROP TABLE carts, sales_23');
	rows_are($targets, 'SELECT * FROM orders', \@ROWS_BEFORE, 'truncated rows stay, and new ones join them');
	rows_are($targets, 'SELECT * FROM carts', [1], 'a dropped table stays');
	rows_are($targets, 'SELECT * FROM sales', [ 23, 24 ], 'the rows of a dropped partition stay');
	$shop->replicate(q{INSERT INTO orders VALUES (1, 'oil', 7)}, 'DELETE FROM orders WHERE id = 2');
	rows_are($targets, 'SELECT * FROM orders', ['1|oil|7'], 'a key can be used again, and a delete still deletes');
};

for my $statement ('TRUNCATE carts', 'DROP TABLE carts', 'DROP TABLE sales_23') {
	scenario "on_destroy: halt, at $statement" => sub ($shop) {
		my $targets = $shop->add_sql_targets(on_destroy => 'halt');
		$shop->source->run($SALES);
		$shop->start;
		$shop->replicate($ADD_NOTE);
		$shop->source->run($statement);
		mentions($shop->rests('halted'), ['on_destroy'], 'the halt names the setting');
		rows_are($targets, 'SELECT id, year FROM carts, sales', [ '1|23', '1|24' ], 'nothing is destroyed');
		$shop->configure_targets($targets, on_destroy => 'apply');
		$shop->restart;
		is_replica($shop->source, $targets, 'under on_destroy: apply the change goes through');
	};
}

scenario 'on_ddl changes across a restart' => sub ($shop) {
	my $targets = $shop->add_sql_targets(on_ddl => 'ignore');
	$shop->start;
	$shop->replicate(@MIGRATION);
	$shop->configure_targets($targets, on_ddl => 'process');
	$shop->restart;
	$shop->replicate('ALTER TABLE orders RENAME item TO product', q{INSERT INTO orders VALUES (4, 'rye', 1, 'x')});
	rows_are($targets, 'SELECT id, product FROM orders', [ '1|tea', '2|jam', '3|oil', '4|rye' ],
		'the new policy holds from then on');
};

done_testing;
