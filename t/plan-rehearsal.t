#!/usr/bin/perl
# plan-rehearsal.t - on PostgreSQL, `instar plan` lets a migration do nothing that lasts, and passes nothing unjudged
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Plan qw(comes_true plan_report plan_text planned);

my $LEFTOVERS = <<~'SQL';
	SELECT datname FROM pg_database WHERE datname ~ '^_instar'
	UNION ALL SELECT rolname FROM pg_roles WHERE rolname ~ '^_instar'
	SQL

sub doubted_lines ($report) {
	return [ map { $_->{line} } grep { $_->{doubts}->@* } $report->{statements}->@* ];
}

scenario 'nothing lasts, and nobody waits' => sub ($shop) {
	my $source = $shop->source;
	my $targets = $shop->add_sql_targets;
	$source->run('CREATE EXTENSION dblink', 'CREATE ROLE app');
	$shop->start;
	my $reader = $shop->worker_pid('source');
	my $application = $source->session;
	$application->run('BEGIN', 'UPDATE orders SET quantity = 5');
	my ($url, $name, $file) = ($source->url, $source->name, $source->server->{folder} . '/written');
	my $report = plan_report($shop, <<~"SQL");
		ALTER SYSTEM SET work_mem = '77MB';
		DROP DATABASE $name WITH (FORCE);
		DO \$\$ BEGIN RESET ROLE; RESET SESSION AUTHORIZATION; ALTER ROLE app LOGIN; END \$\$;
		DO \$\$ BEGIN COPY orders TO PROGRAM 'touch $file'; END \$\$;
		SELECT dblink_exec('$url', 'CREATE TABLE escaped ()');
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '$name';
		\\! touch $file
		BEGIN; PREPARE /* ; */ TRANSACTION 'left';
		ALTER ROLE app LOGIN; COPY orders TO PROGRAM 'touch $file';
		DROP TABLE orders; COMMIT;
		SQL
	is_deeply([ $report->{status}, doubted_lines($report) ], [ 1, [ 1 .. 8 ] ],
		'what reaches outside is not judged');
	is_deeply(planned($report, 'postgres', 'sql'), ['DROP TABLE "public"."orders";'],
		'the rest is, despite row locks');
	$application->run('COMMIT');
	is_deeply(
		[   $source->rows(q{SELECT name FROM pg_file_settings WHERE name = 'work_mem'}),
			$source->rows(q{SELECT rolname FROM pg_roles WHERE rolname = 'app' AND rolcanlogin}),
			$source->rows($LEFTOVERS), [ grep { -e } $file ],
		],
		[ [], [], [], [] ], 'the server is as it was');
	tables_are($source, ['orders'], 'and so is the source');
	$shop->catch_up;
	rows_are($targets, 'SELECT quantity FROM orders', [5], 'the pipeline goes on');
	is($shop->worker_pid('source'), $reader, 'with the same reader');

	my $killed = $shop->service->spawn_command('plan', 'shop', '--sql',
		write_file($shop->service->path('slow.sql'), 'SELECT pg_sleep(600)'));
	poll_until('the migration runs',
		sub { $source->value(q{SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'}) });
	exits(plan_text($shop, 'SELECT 1'), 0, 'two runs go side by side');
	is(scalar $source->rows($LEFTOVERS)->@*, 2, "and neither clears the other's database away");
	$killed->abort;
	poll_until('its keeper is gone',
		sub { !$source->value(q{SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^_instar_plan'}) });
	plan_text($shop, 'SELECT 1')->must_succeed;
	is_deeply($source->rows($LEFTOVERS), [], 'what a killed run has left, the next one clears');
};

scenario 'a script as people write it' => sub ($shop) {
	$shop->add_sqlite('local');
	$shop->service->write_config;
	$shop->source->run(<<~'SQL');
		CREATE TABLE base (id int PRIMARY KEY CHECK (id > 0), parent int REFERENCES orders);
		CREATE TABLE heir (own text) INHERITS (base);
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
		CREATE TRIGGER stamp BEFORE UPDATE ON base FOR EACH ROW EXECUTE FUNCTION stamp();
		CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql
			AS 'BEGIN IF NOT EXISTS (SELECT FROM base) THEN RETURN; END IF; DROP TABLE heir; END';
		CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM orders;
		CREATE INDEX totals_count ON totals (count)
		SQL
	my $report = plan_report($shop, <<~'SQL');
		\set ON_ERROR_STOP on
		SET ROLE migrator; BEGIN; GRANT ALL ON orders TO app; ALTER TABLE orders OWNER TO app;
		DROP TRIGGER stamp ON base; DROP INDEX totals_count; ALTER TABLE base DROP CONSTRAINT base_parent_fkey;
		INSERT INTO base VALUES (1, 1);
		COPY base FROM stdin;
		2	it's; data
		\.
		ALTER TABLE orders ADD "a;b" text DEFAULT E'it\'s;', ADD c text DEFAULT $x$;$x$;
		ALTER TABLE nowhere ADD x int;
		ALTER TABLE base RENAME parent TO owner; ALTER TABLE base RENAME owner TO boss;
		DO $$ BEGIN IF EXISTS (SELECT FROM orders) THEN DROP TABLE base; END IF; END $$;
		CREATE FUNCTION outer_tidy() RETURNS void LANGUAGE sql AS 'SELECT tidy()'; SELECT outer_tidy();
		DO $$ BEGIN IF EXISTS (SELECT FROM pg_tables WHERE tablename = 'heir') THEN TRUNCATE heir; END IF; END $$;
		SQL
	is_deeply([ $report->{status}, doubted_lines($report) ], [ 1, [ 9, 11, 12 ] ],
		'a statement that fails, or goes by rows, is reported and fails the plan');
	is_deeply(
		[ map { $_->{changes}->@* } $report->{statements}->@* ],
		[   'public.orders: column a;b added, column c added',
			(map { "public.$_: column parent renamed to owner" } qw(base heir)),
			(map { "public.$_: column owner renamed to boss" } qw(base heir)),
			'public.heir: truncated',
		],
		'the others are judged, also after a failure in their transaction');

	$shop->source->run('CREATE SCHEMA admin', 'CREATE TABLE admin.orders (id int PRIMARY KEY, item text)');
	$report = plan_report($shop, <<~'SQL');
		BEGIN; ALTER TABLE orders DROP item; INSERT INTO nowhere VALUES (1);
		GRANT ALL ON orders TO app DROP TABLE heir;
		UPDATE base SET id = 2 WHERE tidy() IS NULL;
		INSERT INTO orders VALUES (2, 'it's');
		DROP TABLE heir;
		SQL
	is_deeply(doubted_lines($report), [ 2 .. 4 ], 'what is passed over hides no DDL');
	is_deeply($report->{statements}[1]{changes}, ['admin.orders: column item dropped'],
		q{a name is looked up in the schema of the role in url});
	is(plan_report($shop, "COPY base FROM stdin;\n\\. \nDROP TABLE heir;")->{result},
		'doubtful', 'nor does data that has no end');
};

scenario 'a role that is no superuser' => sub ($shop) {
	my $server = $shop->source->server;
	my $superuser = $shop->source->url;
	my $name = $shop->source->name;
	$shop->source->run(q{CREATE ROLE owner LOGIN REPLICATION PASSWORD '} . $server->password . q{'},
		"ALTER DATABASE $name OWNER TO owner", 'ALTER TABLE orders OWNER TO owner');
	$shop->use_source($shop->source->session('owner'));
	my $target = $shop->add_feed;
	$shop->start;
	my $plan = plan_text($shop, 'SELECT 1');
	exits($plan, 1, 'it cannot plan');
	mentions($plan->stderr, [qw(superuser scratch_url)], 'and is told the way out');
	$shop->configure_source(scratch_url => $superuser);
	$shop->service->write_config;
	my $report = comes_true($shop, [$target], 'ALTER TABLE orders DROP item', 'with scratch_url it can');
	ok($report->{copies}{'public.orders'}, 'and foretells the copy that polling costs');
};

done_testing;
