# Test::Instar::MysqlSchema - the mysql plugin's schema, beside the database whose statements it is given
#
#   my $schema = Test::Instar::MysqlSchema->new($database);
#   my @differences = $schema->differences_after('ALTER TABLE t ADD a int');
#   my $outcome = $schema->tell_only('RENAME TABLE t TO u', error_code => 1);    # the server does not run it
#
# The schema must agree with information_schema, with SHOW CREATE TABLE, and with the rows of the tables.
package Test::Instar::MysqlSchema;

use v5.36;
use Carp qw(croak);
use Cpanel::JSON::XS ();
use Encode qw(decode_utf8);
use IPC::Open2 qw(open2);
use List::Util qw(first sum0);

use Test::Instar::MysqlCatalog qw(catalog_lines table_lines);
use Test::Instar::Service;

my $JSON = Cpanel::JSON::XS->new->utf8->canonical;
my %MODE_BITS = (
	REAL_AS_FLOAT => 0,
	ANSI_QUOTES => 2,
	ORACLE => 9,
	MSSQL => 10,
	MAXDB => 12,
	NO_BACKSLASH_ESCAPES => 20,
	STRICT_TRANS_TABLES => 21,
	STRICT_ALL_TABLES => 22,
	PAD_CHAR_TO_FULL_LENGTH => 31,
	EMPTY_STRING_IS_NULL => 32,
);
my $SESSION_QUERY = 'SELECT @@sql_mode, @@explicit_defaults_for_timestamp, @@time_zone, @@collation_server, '
	. 'CAST(unix_timestamp(now(6)) * 1000000 AS SIGNED)';

sub new ($class, $database) {
	my $self = bless { database => $database, observer => $database->session, tables => {} }, $class;
	$self->{pid} = open2($self->{replies}, $self->{requests}, Test::Instar::Service->built('t/tools/mysql_schema'),
		$database->url);
	$self->{session} = $database->handle;
	$self->{session}->do('SET timestamp = 1700000000.654321');
	$self->adopt(undef, ($database->query('SHOW CREATE DATABASE ' . $database->name))[0][1]);
	return $self;
}

# Returns whether the program ended well, which under a sanitizer includes that it leaked nothing.
sub finish ($self) {
	close $self->{requests} or croak "cannot close a pipe: $!";
	waitpid $self->{pid}, 0;
	return $? == 0;
}

sub _ask ($self, %request) {
	say { $self->{requests} } $JSON->encode(\%request);
	my $line = readline($self->{replies}) // croak 'mysql_schema died at ' . $JSON->encode(\%request);
	my $reply = $JSON->decode($line);
	for my $change (($reply->{changes} // [])->@*) {
		my $table = $change->{after};
		$table->{notes} = Cpanel::JSON::XS->new->decode($table->{reader_data}) if $table;
		next if $request{apart};
		delete $self->{tables}{ $change->{table} };
		$self->{tables}{ $change->{table} } = $table if $table && !$table->{hidden};
	}
	return $reply;
}

sub adopt ($self, $table, $definition) {
	return $self->_ask(adopt => $definition, table => $table);
}

sub restart ($self) {
	return $self->_ask(restart => \1);
}

sub table ($self, $name) {
	return first { $_->{name} eq $name } values $self->{tables}->%*;
}

sub tables ($self) {
	my @tables = sort { $a->{name} cmp $b->{name} } values $self->{tables}->%*;
	return @tables;
}

sub tell_only ($self, $statement, %context) {
	my ($modes, $explicit, $zone, $collation, $time) = $self->{session}->selectrow_array($SESSION_QUERY);
	return $self->_ask(
		run => $statement,
		sql_mode => sum0(map { 1 << $_ } grep { defined } @MODE_BITS{ split /,/, $modes }),
		explicit_defaults => 0 + $explicit,
		time_zone => $zone,
		server_collation => $collation,
		time => 0 + $time,
		%context
	);
}

# Of the last statement that the server ran.
sub outcome ($self) {
	return $self->{outcome};
}

# The values of each column, by the ids of table and column.
sub _values ($self, @tables) {
	return { map { $_->{id} => $self->_ask(read => $_->{name})->{columns} } @tables };
}

sub _show (@values) {
	return join ', ', sort map { defined ? "'$_'" : 'NULL' } @values;
}

# Every value that the change does not call stale must be as it was, or be the fill.
sub _value_differences ($self, $change, $before) {
	my $table = $change->{after};
	return if !$table || !$before || $change->{truncated} || $change->{rows_added};
	my $after = $self->_values($table)->{ $table->{id} } // return "cannot read $table->{name}";
	my %effects = map { $_->{column} => $_ } ($change->{effects} // [])->@*;
	my @differences;
	for my $column (grep { !$effects{ $_->{id} }{staleness} } $table->{columns}->@*) {
		my ($old, $new) = map { $_->{ $column->{id} } } $before, $after;
		next if $old && $change->{rows_removed};
		my $expected = _show($old ? @$old : ($effects{ $column->{id} }{fill}) x @$new);
		my $found = _show(@$new);
		push @differences, "$table->{name}.$column->{name} holds $found, not $expected" if $found ne $expected;
	}
	return @differences;
}

sub _line_differences ($ours, $theirs, $witness) {
	my %count;
	$count{$_}++ for @$ours;
	$count{$_}-- for @$theirs;
	return map { ($count{$_} > 0 ? 'only the schema has ' : "only $witness has ") . $_ }
		grep { $count{$_} } sort keys %count;
}

# A default that either side cannot tell is not compared.
sub _default_lines ($table, $other) {
	my %untold = map { $_->{name} => 1 } grep { $_->{computed_default} }
		map { $_->{notes}{columns}->@* } $table, $other;
	return map { "default of $_->{name}: " . _show($_->@{qw(default_kind default)}) }
		grep { !$untold{ $_->{name} } } $table->{columns}->@*;
}

sub _definition ($self, $table) {
	my ($row) = $self->{observer}->query('SHOW CREATE TABLE ' . $self->{observer}->quote_name($table->{name}));
	
	# The driver gives bytes if a default in it is not text.
	return utf8::is_utf8($row->[1]) ? $row->[1] : decode_utf8($row->[1]);
}

sub _adoption_differences ($self, $table) {
	return if $table->{notes}{lost};
	my $reply = $self->_ask(adopt => $self->_definition($table), table => $table->{name}, apart => \1);
	my $adopted = $reply->{changes}[0]{after} // return $reply->{error};
	return _line_differences(
		[ table_lines($table), _default_lines($table, $adopted) ],
		[ table_lines($adopted), _default_lines($adopted, $table) ],
		'SHOW CREATE TABLE'
	);
}

# MySQL 8.4 can commit and log an ALTER of a foreign key's parent, and then answer that the table does not exist.
sub _took_effect ($self, $statement) {
	my ($name) = $statement =~ /\AALTER TABLE (\w+)/ or return 0;
	return $self->table($name) && $self->{session}->errstr =~ /\ATable '\w+\.$name' doesn't exist/;
}

# Runs the statement on the server, and then, unless the server refuses it, on the schema.
sub server_accepts ($self, $statement) {
	my $defines = $statement !~ /\A\s*(?:INSERT|UPDATE|DELETE|REPLACE|SET\s+(?!STATEMENT))/i;
	$self->{before} = $defines && $self->_values(grep { index(lc $statement, lc $_->{name}) >= 0 } $self->tables);
	eval { $self->{session}->do($statement) } or $self->_took_effect($statement) or return 0;
	$self->{outcome} = $self->tell_only($statement);
	return 1;
}

sub differences_after ($self, $statement) {
	return $self->server_accepts($statement) ? $self->differences : 'refused: ' . $self->{session}->errstr;
}

# After the last statement that the server ran. Lost tables are adopted first, as the reader would have them.
sub differences ($self) {
	my ($outcome, $before) = $self->@{qw(outcome before)};
	return "not understood: $outcome->{problem}" if $outcome->{problem};
	return if !$before;
	$self->adopt($_->{name}, $self->_definition($_)) for grep { $_->{notes}{lost} } $self->tables;

	my @differences = _line_differences([ map { table_lines($_) } $self->tables ],
		[ catalog_lines($self->{observer}) ], 'the server');
	return @differences if @differences;
	for my $change (grep { $_->{after} && !$_->{after}{hidden} } $outcome->{changes}->@*) {
		push @differences, $self->_adoption_differences($change->{after}),
			$self->_value_differences($change, $before->{ $change->{table} });
	}
	return @differences;
}

1;
