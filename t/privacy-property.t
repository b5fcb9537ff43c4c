#!/usr/bin/perl
# privacy-property.t - under `where` and `hash`, random rows and renames end as a query on the source says
use v5.36;
use lib 't/lib';
use Test::More;
use Test::Instar;
use Test::Instar::Privacy qw(hashed replayed_rows rules_for);

# SEED=7 tries another seed, SEED="$(seq 50)" many; STEPS sets the length of a script.
my @SEEDS = split ' ', $ENV{SEED} // '1';
my $STEPS = $ENV{STEPS} // 200;
my $MOST_IDS = 25;

sub pick (@choices) {
	return $choices[ rand @choices ];
}

# `name` has today's names of the two tables and their columns. What a row says of itself shows whether it passes.
sub random_change ($name) {
	my ($keyed, $keyless, $zone, $secret) = $name->@{qw(keyed keyless zone secret)};
	my ($id, $other) = map { 1 + int rand $MOST_IDS } 1, 2;
	my $place = pick(1, 2, 3, 4, 'NULL');
	my $side = $place =~ /^[34]$/ ? q{'outside'} : q{'inside'};
	my $value = pick('NULL', map { "'private-$_'" } 1 .. 5);
	return pick(
		("INSERT INTO $keyed VALUES ($id, $place, $value, $side)") x 3,
		("UPDATE $keyed SET $zone = $place, side = $side WHERE id = $id") x 3,
		"UPDATE $keyed SET $secret = $value WHERE id % 5 = $id % 5",
		"UPDATE $keyed SET id = $other WHERE id = $id",
		"UPDATE $keyed SET id = $other, $zone = $place, side = $side WHERE id = $id",
		"DELETE FROM $keyed WHERE id = $id",
		("INSERT INTO $keyless VALUES ($id % 3, $place, $value, $side)") x 2,
		"UPDATE $keyless SET $zone = $place, side = $side WHERE id = $id % 3 AND $secret = $value",
		"DELETE FROM $keyless WHERE id = $id % 3 AND $secret = $value");
}

sub random_rename ($name, $serial) {
	my $part = pick(sort keys %$name);
	my ($old, $new) = ($name->{$part}, "${part}_$serial");
	$name->{$part} = $new;
	return "ALTER TABLE $old RENAME TO $new" if $part =~ /^key/;
	return map { "ALTER TABLE $_ RENAME COLUMN $old TO $new" } $name->@{qw(keyed keyless)};
}

sub expected ($source, $name, $table) {
	my ($zone, $secret) = $name->@{qw(zone secret)};
	my @rows = $source->query("SELECT id, $secret, side FROM $table WHERE $zone IN (1, 2) OR $zone IS NULL");
	return [ sort map { join '|', $_->[0], hashed($_->[1]), $_->[2] } @rows ];
}

sub play ($shop, $seed) {
	my $source = $shop->source;
	my %name = map { $_ => $_ } qw(keyed keyless zone secret);
	my $rule = { where => { zone => [ 1, 2, undef ] }, hash => ['secret'] };
	my %rules = rules_for(keyed => $rule, keyless => $rule);
	my $targets = [ $shop->add_database($source->server, 'alike', %rules), $shop->add_sqlite('local', %rules) ];
	my $soft = $shop->add_sqlite('soft', %rules, write_mode => 'soft_delete');
	my $history = $shop->add_sqlite('history', %rules, write_mode => 'append');
	my $feed = $shop->add_feed('feed', %rules);
	my $columns = 'zone integer, secret varchar(20), side varchar(10)';
	$source->run("CREATE TABLE keyed (id integer PRIMARY KEY, $columns)",
		"CREATE TABLE keyless (id integer, $columns)");
	$shop->service->env->{INSTAR_CHUNK_ROWS} = 4;

	srand $seed;
	$source->accepts(random_change(\%name)) for 1 .. $STEPS / 4;
	$shop->start;
	for my $step (1 .. $STEPS) {
		my $dice = rand $STEPS;
		$source->run(random_rename(\%name, $step)) if $dice < 8;
		$shop->crash(pick(qw(service source alike local feed))) if $dice > $STEPS - 3;
		$shop->command('resync', $name{keyed}, '--target', 'local') if $step == int $STEPS / 2;
		$source->accepts(random_change(\%name));
	}
	$shop->catch_up;

	for my $table (@name{qw(keyed keyless)}) {
		my $query = "SELECT id, $name{secret}, side FROM $table";
		my $rows = expected($source, \%name, $table);
		rows_are($targets, $query, $rows, "$table has the rows that pass");
		rows_are($soft, "$query WHERE NOT _instar_deleted", $rows, 'they are the ones that are not marked');
		rows_are([ $soft, $history ], "$query WHERE side <> 'inside' OR $name{secret} LIKE 'p%'", [],
			'no other row, and no plain value, was ever written');
	}
	my $passing = expected($source, \%name, $name{keyed});
	rows_are($history, "SELECT id, $name{secret}, side FROM (SELECT *, max(rowid) FROM $name{keyed} GROUP BY id)"
			. q{ WHERE _instar_op <> 'delete'}, $passing, 'a history ends with them');
	is_deeply(replayed_rows($feed, 'keyed(?:_\d+)?', 'id', 'side'), [ map { s/\|.*\|/|/r } @$passing ],
		'so does a feed');
	unlike($feed->text, qr/outside|private-/, 'which shows no other row, and no plain value');
	return;
}

for my $seed (@SEEDS) {
	scenario "seed $seed" => sub ($shop) { play($shop, $seed) };
	on_mysql mariadb => sub ($server) {
		scenario_on $server, "seed $seed" => sub ($shop) { play($shop, $seed) };
	};
}

done_testing;
