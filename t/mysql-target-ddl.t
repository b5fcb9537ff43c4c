#!/usr/bin/perl
# mysql-target-ddl.t - a schema change is applied whole and once, although each of its statements commits by itself
use v5.36;
use lib 't/lib';
use File::Spec;
use IO::Socket::UNIX;
use Test::More;
use Test::Instar;
use Test::Instar::Process;

my $EXIT_TIMED_OUT = 4;

# The ledger has no key, so a row that is applied twice shows.
my $MIGRATION = <<~'SQL';
	BEGIN;
	INSERT INTO ledger VALUES ('before');
	ALTER TABLE orders ADD note varchar(9) NOT NULL DEFAULT 'old', ALTER note SET DEFAULT 'new', DROP item;
	INSERT INTO ledger VALUES ('between');
	INSERT INTO orders VALUES (2, 5);
	COMMIT;
	ALTER TABLE orders RENAME note TO quantity_before;
	ALTER TABLE orders ALTER quantity TYPE text USING quantity * 2;
	ALTER TABLE pairs ALTER id TYPE text;
	ALTER TABLE pairs RENAME TO couples;
	DROP TABLE spent;
	CREATE TABLE spent (sum integer UNIQUE);
	INSERT INTO spent VALUES (7);
	INSERT INTO ledger VALUES ('after');
	SQL

sub leftovers ($target) {
	return $target->rows(<<~'SQL');
		SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = database()
		AND (table_name RLIKE '^_instar_(old|seen|spare)' OR column_name RLIKE '^_instar')
		UNION ALL SELECT '_instar_state', 'undo' FROM _instar_state WHERE name = 'undo'
		SQL
}

sub add_behind_proxy ($shop, $server) {
	my $target = $shop->add_database($server, 'replica');
	my $proxy = Test::Instar::Process->spawn([ $^X, File::Spec->rel2abs('t/tools/cutting_proxy'), $server->port ]);
	my $port = poll_until('the proxy listens', sub { ($proxy->stdout =~ /^(\d+)\n/)[0] });
	$shop->configure_targets([$target], url => ($target->url =~ s/:\d+\//:$port\//r) . '?ssl-mode=disabled');
	return ($target, $proxy);
}

# Those that the manual names.
sub add_with_least_privileges ($shop, $server) {
	my $target = $shop->add_database($server, 'replica');
	my $name = $target->name;
	$server->run(
		"CREATE USER $name\@'127.0.0.1' IDENTIFIED BY '" . $server->password . q{'},
		'GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX, CREATE TEMPORARY TABLES '
			. "ON $name.* TO $name\@'127.0.0.1'");
	$shop->configure_targets([$target], $target->session($name)->settings);
	return $target;
}

# By the socket, since a command for each of some hundred cuts would take seconds.
sub ask ($shop, $line) {
	my $socket = IO::Socket::UNIX->new($shop->service->path('state/admin.sock')) or return '';
	$socket->print("$line\n");
	$socket->shutdown(1);
	return join '', $socket->getlines;
}

# `resume` spares the pause before each new writer. A slow machine gets more time while there are new cuts.
sub catch_up_through_cuts ($shop, $proxy) {
	my $cuts = $proxy->stdout;
	my $wait = $shop->spawn_wait;
	my $is_down = sub { ask($shop, 'status --json') =~ /"replica":\{"state":"retrying","pid":null/ };
	while (!$wait->has_exited) {
		poll_until('a writer has failed, or all is done', sub { $wait->has_exited || $is_down->() });
		ask($shop, 'resume shop');
	}
	return catch_up_through_cuts($shop, $proxy) if $wait->status == $EXIT_TIMED_OUT && $proxy->stdout ne $cuts;
	return $wait->must_succeed;
}

sub waiting_sessions ($target) {
	return $target->rows(
		q{SELECT id FROM information_schema.processlist WHERE db = database() AND state LIKE '%metadata lock'});
}

on_each_mysql sub ($server) {
	scenario 'a cut after every durable statement' => sub ($shop) {
		my ($target, $proxy) = add_behind_proxy($shop, $server);
		$shop->source->run(<<~'SQL');
			CREATE TABLE ledger (memo text);
			CREATE TABLE pairs (id integer PRIMARY KEY, a integer);
			CREATE TABLE spent (id integer);
			INSERT INTO pairs VALUES (1, 2), (3, 4);
			SQL
		$shop->service->start;
		catch_up_through_cuts($shop, $proxy);
		$shop->source->run($MIGRATION);
		catch_up_through_cuts($shop, $proxy);
		is_replica($shop->source, $target, 'the target equals the source');
		$target->run(q{DELETE FROM orders WHERE id = 1}, q{INSERT INTO orders (id) VALUES (9)});
		rows_are($target, 'SELECT quantity_before FROM orders WHERE id = 9', ['new'], 'with the later default');
		$shop->command('resync', 'public.orders')->must_succeed;
		catch_up_through_cuts($shop, $proxy);
		is_replica($shop->source, $target, 'also after a copy that sweeps');
		is_deeply(leftovers($target), [], 'nothing is left over');
		mentions($proxy->stdout, [ map { "cut after $_" } 'ALTER', 'RENAME', 'DROP TABLE', 'CREATE', 'COMMIT' ],
			'the writer was cut in every kind of step');
		note scalar(() = $proxy->stdout =~ /^cut/mg), ' cuts';
		$proxy->abort;
	};

	scenario 'a writer that is killed while its statement waits' => sub ($shop) {
		my $target = add_with_least_privileges($shop, $server);
		$shop->start;
		my $report = $target->session;
		$report->run('BEGIN', 'SELECT * FROM orders');
		$shop->source->run('ALTER TABLE orders RENAME item TO product');
		my $first = poll_until('the statement waits', sub { waiting_sessions($target)->[0] });
		$shop->crash('replica');
		ok(holds_soon(sub { "@{waiting_sessions($target)}" =~ /^(?!$first$)\d+$/ }),
			'the next writer ends that session, and waits in its place');
		$report->run('COMMIT');
		$shop->replicate('UPDATE orders SET quantity = 3');
		is_replica($shop->source, $target, 'the change is applied once');
	};

	scenario 'a plan that halts halfway' => sub ($shop) {
		my $target = add_with_least_privileges($shop, $server);
		$shop->source->run('CREATE INDEX ON orders (quantity)');
		$shop->start;
		my $before = ($target->query('SHOW CREATE TABLE orders'))[0][1];
		$shop->source->run('ALTER TABLE orders ALTER id TYPE text, DROP quantity, ADD "bad name " integer');
		mentions($shop->rests('halted'), [ 'bad name ', '"map"' ], 'the halt names the cause and the way out');
		is(($target->query('SHOW CREATE TABLE orders'))[0][1], $before, 'the table has its old shape');
		rows_are($target, 'SELECT * FROM orders', ['1|tea|2'], 'and its rows');
		is_deeply(leftovers($target), [], 'nothing is left over');
		$shop->configure_targets([$target], map => { 'public.orders' => { columns => { 'bad name ' => 'good' } } });
		$shop->restart;
		rows_are($target, 'SELECT id, item, good FROM orders', ['1|tea|NULL'], 'the change passes once it can');
	};
};

done_testing;
