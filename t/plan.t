#!/usr/bin/perl
# plan.t - what `instar plan` foretells is what happens
use v5.36;
use lib 't/lib';
use IO::Socket::UNIX;
use Test::More;
use Test::Instar;
use Test::Instar::Plan qw(comes_true plan_report plan_text planned watch_ddl);

scenario 'statements and copies, in every mode' => sub ($shop) {
	my %modes = (
		mirror => { map => { 'public.orders' => { columns => { quantity => 'amount' } } } },
		basic => { evolution => 'basic' },
		archive => { evolution => 'archive', write_mode => 'soft_delete' },
	);
	my @targets = map { $shop->add_postgres($_, $modes{$_}->%*) } sort keys %modes;
	watch_ddl($_) for @targets;
	push @targets, $shop->add_sqlite('local'), $shop->add_sqlite('history', write_mode => 'append'),
		$shop->add_sqlite('keeper', on_destroy => 'keep'), $shop->add_feed;
	$shop->source->run(<<~'SQL');
		CREATE TYPE mood AS ENUM ('sad', 'ok');
		CREATE DOMAIN code AS varchar(8) CHECK (VALUE <> '');
		CREATE TABLE people (gone int, id serial PRIMARY KEY, mood mood DEFAULT 'ok', code code, name text COLLATE "C",
			initial text GENERATED ALWAYS AS (left(name, 1)) STORED, n int GENERATED ALWAYS AS IDENTITY);
		ALTER TABLE people DROP gone;
		CREATE UNIQUE INDEX people_name ON people (lower(name));
		CREATE VIEW names AS SELECT name FROM people;
		INSERT INTO people (name) VALUES ('Ada');
		CREATE TABLE sales (id int, year int, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
		CREATE INDEX ON sales (year);
		CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
		CREATE TABLE tmp_sales (LIKE sales);
		INSERT INTO sales VALUES (1, 1);
		INSERT INTO tmp_sales VALUES (2, 2);
		ANALYZE
		SQL
	$shop->start(exclude => ['tmp_*']);

	my $report = comes_true($shop, \@targets, <<~'SQL', 'changes that need no copy');
		ALTER TABLE orders ADD note text NOT NULL DEFAULT 'none';
		ALTER TABLE orders ALTER quantity TYPE bigint;
		CREATE INDEX CONCURRENTLY ON orders (note);
		ALTER TABLE tmp_sales ADD CHECK (id > 0);
		DROP VIEW names;
		ALTER TYPE mood ADD VALUE 'glad';
		ALTER TABLE people ALTER mood SET DEFAULT 'glad';
		BEGIN;
		DROP TABLE people;
		ROLLBACK;
		DO $$ BEGIN FOR i IN 1..2 LOOP EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY)', i); END LOOP; END $$
		SQL
	is_deeply([ $report->{notes}, $report->{copies} ], [ [], {} ],
		'the likeness is the source, and nothing is copied');
	is_deeply(planned($report, 'feed', 'events')->[-1], 'public.t2: created', "a feed's events are named");

	$report = comes_true($shop, \@targets, <<~'SQL', 'a volatile default, and a rewrite');
		ALTER TABLE orders ADD token uuid NOT NULL DEFAULT gen_random_uuid();
		ALTER TABLE orders ALTER quantity TYPE text USING quantity * 2;
		ALTER TABLE orders RENAME TO purchases
		SQL
	my $copy = $report->{copies}{'public.purchases'};
	is_deeply([ $copy->{rows} > 0, $copy->{bytes} > 0 ], [ 1, 1 ], "a copy is measured under the table's old name");

	comes_true($shop, \@targets, q{ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'}, "an enum's label");
	comes_true($shop, \@targets, 'ALTER TABLE sales ATTACH PARTITION tmp_sales FOR VALUES IN (2)',
		'a partition with rows');
	comes_true($shop, \@targets, <<~'SQL', 'a swap of names, a new key, and destruction');
		ALTER TABLE t1 RENAME TO t0;
		ALTER TABLE t2 RENAME TO t1;
		DROP TABLE t0;
		CREATE TABLE t0 (a text);
		ALTER TABLE people RENAME code TO tag;
		ALTER TABLE people DROP initial;
		ALTER TABLE people DROP CONSTRAINT people_pkey, ADD PRIMARY KEY (n);
		TRUNCATE purchases
		SQL
};

scenario 'who halts' => sub ($shop) {
	my %settings = (
		mapped => { map => { 'public.orders' => { columns => { item => 'article' } } } },
		manual => { on_ddl => 'halt' },
		careful => { on_destroy => 'halt' },
		frozen => { evolution => 'none' },
		deaf => { on_ddl => 'ignore' },
		plain => {},
	);
	$shop->add_sqlite($_, $settings{$_}->%*, halt_scope => 'target') for keys %settings;
	$shop->source->run('CREATE TABLE carts (id int PRIMARY KEY)');
	$shop->start;
	my $migration = "ALTER TABLE orders DROP item;\nTRUNCATE carts;\nCREATE TABLE pets (id int PRIMARY KEY);\n";
	my $report = plan_report($shop, $migration);
	my %lines;
	for my $statement ($report->{statements}->@*) {
		push $lines{$_}->@*, $statement->{line} for grep { $statement->{targets}{$_}{halts} } keys %settings;
	}
	is($report->{status}, 3, 'plan exits 3');
	is_deeply(\%lines, { mapped => [1], manual => [ 1, 2, 3 ], careful => [2], frozen => [3], deaf => [3] },
		'each halt is found, at its statement');

	$shop->source->run($migration, 'INSERT INTO pets VALUES (1)');
	for my $target (sort keys %lines) {
		my ($cause) = planned($report, $target, 'halts')->[0]{reason} =~ /^table \S+ (?:at its next row: )?([^.]+)/;
		mentions($shop->rests('halted', $target), [$cause], "$target halts for the reason that was given");
	}
	rows_become($shop->target('plain'), 'SELECT id FROM pets', [1], 'the other goes on');

	my $plan = plan_text($shop, 'SELECT 1');
	exits($plan, 3, 'a target that has halted already counts');
	mentions($plan->stdout, [ 'lags behind by 3 schema changes', 'HALTS the target even before the migration' ],
		'and is said to be behind');
};

scenario "the source's policy and selection" => sub ($shop) {
	$shop->add_sqlite('local');
	$shop->source->run('CREATE TABLE carts (id int PRIMARY KEY)');
	$shop->start(on_ddl => 'quiesce', new_tables => false);
	$shop->go_on('exclude', 'carts');
	exits(plan_text($shop, 'DROP TABLE carts; CREATE TABLE pets (id int)'), 0,
		'excluded and new tables trigger nothing');
	my $plan = plan_text($shop, 'ALTER TABLE orders ADD note text');
	exits($plan, 3, 'a quiesce exits 3');
	mentions($plan->stdout, [ 'QUIESCES the pipeline', 'ADD COLUMN "note"' ], 'with what the operator is to run');

	$shop->service->stop;
	$shop->configure_source(on_ddl => 'process', omit => ['*.secret']);
	$shop->service->write_config;
	$shop->source->run('ALTER TABLE orders ADD note text');
	my $report = plan_report($shop, 'ALTER TABLE orders RENAME note TO remark');
	like($report->{notes}[0], qr/has not read yet/, 'with the service down, changes that it has missed come first');
	like(planned($report, 'local', 'sql')->[0], qr/RENAME COLUMN "note"/, 'and the migration builds on them');
	$report = plan_report($shop,
		'ALTER TABLE orders ADD secret int, DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (secret)');
	like($report->{statements}[0]{halts}[0]{reason}, qr/"omit"/, "the reader's own halt is foretold");
	like(plan_text($shop, '')->stdout, qr/HALTS .*secret.*^0 statements, 0 tables to copy, 1 halt,/ms,
		'with an empty file, only the rule that names nothing halts');
};

scenario "in an application's CI" => sub ($shop) {
	my $targets = $shop->add_sql_targets;
	my $service = $shop->service;
	$service->write_config;
	my $migration = "-- caf\x{e9}\r\nALTER TABLE orders\r\n  ADD note text; /* ; */ ALTER TABLE orders DROP item";
	my $file = $service->path('windows.sql');
	open my $handle, '>:raw:encoding(UTF-16LE)', $file or BAIL_OUT("cannot write $file: $!");
	print {$handle} "\x{feff}$migration";
	close $handle or BAIL_OUT("cannot write $file: $!");
	my $plan = Test::Instar::Process->run([ 'sh', '-c', '"$0" plan shop --sql - -c "$1" <"$2"',
		$service->built('instar'), $service->path('instar.yaml'), $file ]);
	exits($plan, 0, 'UTF-16 with CRLF on standard input, with no service and no state');
	mentions($plan->stdout, [ 'line 2: ALTER TABLE orders ADD note text', 'line 3', 'DROP COLUMN "item";' ],
		'is judged as if the first copy had just ended');
	unlike($plan->stdout, qr/CREATE TABLE/, 'which is not shown');
	tables_are($targets, [], 'the targets stay empty');
	ok(!-e $service->path('state'), 'and no state is made');

	exits($shop->command('plan', '--sql', $service->path('missing.sql')), 2, 'a missing file is wrong usage');
	like(plan_text($shop, ' ' x (4 * 1024 * 1024 + 1))->stderr, qr/limit of 4MB/, 'a huge one is refused');
};

scenario 'the socket, and a target that is halted or cannot be reached' => sub ($shop) {
	my $target = $shop->add_postgres('replica');
	$shop->start;
	my $path = write_file($shop->service->path('migration.sql'), 'ALTER TABLE orders ADD note text');
	my $socket = IO::Socket::UNIX->new(Peer => $shop->service->path('state/admin.sock'));
	print {$socket} "plan shop --sql migration.sql\nplan shop --sql $path\n";
	$socket->shutdown(1);
	like(join('', readline $socket), qr/\AERR 2 .*absolute.*ADD COLUMN "note".*^OK$/ms,
		'the socket takes a whole path');

	$target->run('DELETE FROM orders');
	$shop->source->run('UPDATE orders SET quantity = 3');
	$shop->rests('halted', 'replica');
	like(plan_report($shop, 'SELECT 1')->{targets}{replica}{notes}[0], qr/halted now.*orders/,
		'a halt at a row is noted');

	$shop->configure_targets([$target], url => $target->url('wrong'));
	$shop->service->write_config;
	my $plan = plan_text($shop, 'ALTER TABLE orders ADD note text');
	exits($plan, 1, 'an unreachable target does not pass');
	mentions($plan->stdout, [ 'cannot be reached', 'ADD COLUMN "note"' ], 'but is judged as a new copy');
};

done_testing;
