#!/usr/bin/perl
# mysql-copy.t - the copy of a MySQL table is right whatever happens meanwhile, with the privileges of the manual
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;

my $ROWS = 400;
my $MOST_WRITES = 2000;

my @MIGRATION = (
	q{ALTER TABLE parts ADD colour varchar(9) DEFAULT 'grey' AFTER id},
	'ALTER TABLE parts MODIFY stock bigint',
	'ALTER TABLE parts RENAME COLUMN leaflet TO handbook',
	'ALTER TABLE parts MODIFY handbook varchar(20)',
	'ALTER TABLE parts DROP colour',
	'RENAME TABLE parts TO spares, spares TO parts',
);

sub use_modest_user ($shop, @more_grants) {
	my $source = $shop->source;
	my ($database, $password) = ($source->name, $source->server->password);
	my @grants = ('REPLICATION SLAVE, REPLICATION CLIENT ON *.*', "SELECT, LOCK TABLES ON $database.*");
	push @grants, 'SLAVE MONITOR ON *.*' if $source->server->is_mariadb;
	$source->run("CREATE USER cdc_$database IDENTIFIED BY '$password'",
		map { "GRANT $_ TO cdc_$database" } @grants, @more_grants);
	return $shop->configure_source(url => $source->session("cdc_$database")->url);
}

sub start_copy ($shop, $key) {
	my $values = join ', ', map { "($_, $_, 'page $_')" } 1 .. $ROWS;
	$shop->source->run("CREATE TABLE parts (id int $key, stock int, leaflet text)",
		"INSERT INTO parts VALUES $values");
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 10;
	return $shop->service->start;
}

# Keys move from the end that is copied last to the end that is copied first, and the other way.
sub mixed_write ($n) {
	my $id = $n * 37 % $ROWS;
	my @statements = (
		"UPDATE parts SET stock = stock + 1 WHERE id BETWEEN $id AND $id + 5",
		"UPDATE parts SET id = -$n WHERE id = $ROWS - $id",
		"UPDATE parts SET id = 10000 + $n WHERE id = $id",
		"DELETE FROM parts WHERE id = $id",
		"INSERT INTO parts (id, stock) VALUES (20000 + $n, $n)",
	);
	return $statements[ $n % @statements ];
}

sub migrate_during_copy ($shop) {
	my @migration = @MIGRATION;
	my $copy = $shop->spawn_wait;
	for my $n (1 .. $MOST_WRITES) {
		last if $copy->has_exited;
		$shop->source->run($n % 40 == 0 && @migration ? shift @migration : mixed_write($n));

		# Paces the traffic, so that it lasts as long as the copy.
		$shop->source->run('DO sleep(0.002)');
	}
	$copy->finish->must_succeed;
	return $shop->replicate(@migration);
}

# Options: key, image, grants.
sub copies ($server, $name, %option) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	return scenario_on $server, "$name under writes and DDL" => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		use_modest_user($shop, $option{grants} // ());
		$shop->source->run("SET binlog_row_image = '$option{image}'") if $option{image};
		start_copy($shop, $option{key} // 'PRIMARY KEY');
		migrate_during_copy($shop);
		is_replica($shop->source, $local, 'the table arrives whole, in its last shape');
	};
}

on_each_mysql sub ($server) {
	copies $server, 'a keyed table';
	copies $server, 'a keyless table', key => '';
	copies $server, 'a table with minimal row images', image => 'minimal';
	copies sub { Test::Instar::MysqlServer->new('mysql', performance_schema => 'on') },
		'a table that needs no lock', grants => 'SELECT ON performance_schema.metadata_locks'
		if !$server->is_mariadb;

	scenario_on $server, 'kill -9 during the copy' => sub ($shop) {
		my $local = $shop->add_sqlite('local');
		my $feed = $shop->add_feed;
		start_copy($shop, 'PRIMARY KEY');
		poll_until('the first rows have arrived', sub { $local->row_count('parts') });
		$shop->crash('service');
		$shop->catch_up;
		is_replica($shop->source, $local, 'the copy is finished');
		my @events = $feed->events(TableName => $shop->source->name . '.parts');
		my @ids = sort { $a <=> $b } map { $_->{data}{id} } @events;
		is_deeply(\@ids, [ 1 .. $ROWS ], 'the feed has each row once');
	};
};

done_testing;
