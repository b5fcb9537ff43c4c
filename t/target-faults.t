#!/usr/bin/perl
# target-faults.t - a target that is restored, edited, locked or read-only catches up, or halts with a way out that works
use v5.36;
use lib 't/lib';
use autodie qw(rename);
use DBD::Pg qw(PG_ASYNC);
use Test::More;
use Test::Instar;

my @TABLES = qw(_instar_state orders ledger);
my $MORE_THAN_A_SEGMENT = 400_000;

# The ledger has no key, so a row that is applied twice shows.
sub enter ($shop) {
	state $entry = 1;
	$entry++;
	return $shop->source->run("INSERT INTO ledger (entry) VALUES ($entry)",
		"INSERT INTO orders VALUES ($entry, 'marmalade', 1)");
}

sub start ($shop, $server, %source_settings) {
	my @targets = ($shop->add_sql_targets->@*, $shop->add_database($server, 'mariadb'));
	$shop->configure_targets(\@targets, halt_scope => 'target');
	$shop->configure(journal_limit => '2MB');
	$shop->source->run('CREATE TABLE ledger (entry integer, memo text)');
	$shop->start(%source_settings);
	enter($shop);
	$shop->catch_up;
	return \@targets;
}

# Restoring under the writer's open session is the hard case: nothing makes it connect again.
sub back_up ($targets) {
	for my $target (@$targets) {
		$target->run(map { "CREATE TABLE _instar_backup_$_ AS SELECT * FROM $_" } @TABLES);
	}
	return;
}

sub restore ($targets) {
	for my $target (@$targets) {
		$target->run(map { ("DELETE FROM $_", "INSERT INTO $_ SELECT * FROM _instar_backup_$_") } @TABLES);
	}
	return;
}

sub halts_until_resync ($shop, $targets, $words, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	mentions($shop->rests('halted', $_->label), [ @$words, 'resync' ], "$name halts " . $_->label) for @$targets;
	$shop->go_on('resync');
	return is_replica($shop->source, $targets, 'and resync mends it');
}

sub try_backups ($shop, $targets) {
	my $file = { $shop->target('sqlite')->settings }->{path};
	back_up($targets);
	$shop->target('sqlite')->run("VACUUM INTO '$file.backup'");
	enter($shop);
	$shop->catch_up;
	restore($targets);
	enter($shop);
	$shop->catch_up;
	is_replica($shop->source, $targets, 'a restored target gets what it lacks from the journal');
	restore($targets);
	$shop->catch_up;
	is_replica($shop->source, $targets, 'with no new row too, before `wait` returns');
	rename "$file.backup", $file;
	$shop->catch_up;
	is_replica($shop->source, $shop->target('sqlite'), 'so does a file that has been replaced');

	$shop->replicate("INSERT INTO ledger VALUES (0, repeat('x', $MORE_THAN_A_SEGMENT))") for 1, 2;
	poll_until('the journal is trimmed', sub { !grep { /01\.segment/ } $shop->service->state_files });
	restore($targets);
	halts_until_resync($shop, $targets, ['journal'], 'a backup from before the journal');
	return;
}

sub try_edits ($shop, $targets) {
	my @edits = (
		[ 'a dropped column', 'ALTER TABLE orders DROP COLUMN quantity', 'quantity' ],
		[ 'a dropped table', 'DROP TABLE orders', 'orders' ],
		[ 'a dropped _instar_state', 'DROP TABLE _instar_state', 'did not write' ],
	);
	for my $edit (@edits) {
		my ($name, $statement, $word) = @$edit;
		$_->run($statement) for @$targets;
		enter($shop);
		halts_until_resync($shop, $targets, [$word], $name);
	}

	enter($shop);
	$shop->catch_up;
	$_->run('DELETE FROM orders') for @$targets;
	poll_until('every target has halted', sub {
		enter($shop);
		return !grep { $_->{state} ne 'halted' } values $shop->status->{targets}->%*;
	});
	halts_until_resync($shop, $targets, ['emptied by hand'], 'an insert into an emptied table');
	$_->run('DELETE FROM orders') for @$targets;
	$shop->source->run('UPDATE orders SET quantity = 3');
	halts_until_resync($shop, $targets, ['by hand'], 'an update of an emptied table');

	# SQLite has neither statement.
	my @served = map { $shop->target($_) } qw(postgres mariadb);
	enter($shop);
	$shop->catch_up;
	$served[0]->run('ALTER TABLE orders ALTER item TYPE varchar(4) USING left(item, 4)');
	$served[1]->run('UPDATE orders SET item = left(item, 4)', 'ALTER TABLE orders MODIFY item varchar(4)');
	enter($shop);
	halts_until_resync($shop, \@served, ['too long'], 'a narrowed column');
	$shop->replicate(q{UPDATE ledger SET memo = ''});
	$served[0]->run('ALTER TABLE ledger ALTER memo SET NOT NULL');
	$served[1]->run('ALTER TABLE ledger MODIFY memo longtext NOT NULL');
	enter($shop);
	halts_until_resync($shop, \@served, [ 'memo', 'null' ], 'a column that was made NOT NULL');
	return;
}

# The writer closes the circle, and its transaction is the smaller: so each server ends that one.
sub try_deadlock ($shop, $target) {
	my $is_postgres = $target->engine eq 'postgres';
	my ($gate, $rival) = map { $target->session } 1, 2;
	my $waiters = $is_postgres ? 'SELECT count(*) FROM pg_locks WHERE NOT granted'
		: q{SELECT variable_value FROM information_schema.global_status }
		. q{WHERE variable_name = 'innodb_row_lock_current_waits'};
	my $lock = "SELECT 1 FROM _instar_state WHERE owner = 'shop/${\ $target->label}' AND name = '%s' FOR UPDATE";
	$gate->run('BEGIN', sprintf $lock, 'checkpoint');
	$rival->run('BEGIN', sprintf($lock, 'epoch'), ('INSERT INTO ledger (entry) VALUES (0)') x 9);
	$rival->run(q{SET deadlock_timeout = '1h'}) if $is_postgres;
	$shop->source->run('UPDATE orders SET quantity = quantity + 1 WHERE id = 1');
	poll_until('the writer waits', sub { $target->value($waiters) == 1 });
	my $handle = $rival->handle;
	$handle->do('UPDATE orders SET quantity = 0 WHERE id = 1',
		$is_postgres ? { pg_async => PG_ASYNC } : { mariadb_async => 1 });
	poll_until('both wait', sub { $target->value($waiters) == 2 });
	$gate->run('ROLLBACK');
	$is_postgres ? $handle->pg_result : $handle->mariadb_async_result;
	$rival->run('ROLLBACK');
	$shop->catch_up;
	like($shop->service->log_text, qr/${\ $target->label}: .*deadlock/i, 'a deadlock is logged');
	return is_replica($shop->source, $target, 'and the transaction is repeated');
}

sub try_read_only ($shop, $targets) {
	my ($postgres, $sqlite, $mariadb) = @$targets;
	my $lock = $sqlite->handle;
	$lock->do('BEGIN IMMEDIATE');
	$mariadb->run('SET GLOBAL tx_read_only = 1');
	$postgres->server->run('ALTER DATABASE ' . $postgres->name . ' SET default_transaction_read_only = on');
	$shop->crash($_) for qw(postgres mariadb);
	enter($shop);
	ok($shop->retries_because($_), "a target that cannot be written is retried: $_")
		for qr/postgres: .*read-only/, qr/mariadb: .*READ ONLY/, qr/sqlite: .*locked/;
	$lock->do('ROLLBACK');
	$mariadb->run('SET GLOBAL tx_read_only = 0');
	$postgres->server->run('ALTER DATABASE ' . $postgres->name . ' RESET ALL');
	$shop->catch_up;
	return is_replica($shop->source, $targets, 'and catches up afterwards');
}

on_mysql mariadb => sub ($server) {
	scenario 'restored, edited, deadlocked and read-only' => sub ($shop) {
		my $targets = start($shop, $server);
		try_backups($shop, $targets);
		try_edits($shop, $targets);
		try_deadlock($shop, $shop->target($_)) for qw(postgres mariadb);
		try_read_only($shop, $targets);
	};
};

scenario 'the notes are lost, and no copy would follow' => sub ($shop) {
	my $local = $shop->add_sqlite('local');
	$shop->start(snapshot => false);
	$local->run('DELETE FROM _instar_state');
	$shop->source->run(q{INSERT INTO orders VALUES (2, 'jam', 1)});
	$shop->rests('halted');
	exits($shop->command('resume'), 3, 'resume does not pass over what it lacks');
	$shop->service->stop;
	$shop->service->start;
	halts_until_resync($shop, [$local], ['lost its checkpoint'], 'after a restart too, it');
};

# A row is looked up again no sooner than a second after it came.
scenario 'a table is not taken for emptied when its key changes without a statement' => sub ($shop) {
	my $local = $shop->add_sqlite('local', on_ddl => 'ignore');
	$shop->start;
	$shop->replicate(q{INSERT INTO orders VALUES (2, 'jam', 20)});
	$shop->replicate('ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (quantity, id)');
	$shop->replicate('SELECT pg_sleep(1.1)', q{INSERT INTO orders VALUES (3, 'oil', 30)});
	rows_are($local, 'SELECT id FROM orders ORDER BY id', [ 1, 2, 3 ], 'it goes on');
};

done_testing;
