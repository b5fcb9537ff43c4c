# Test::Instar::RandomScript - a seeded list of DDL and DML steps that a given target must be able to follow
#
# A step is { kind, sql, ... } and stands alone: with any other steps left out, it either fails on the source or is
# still one that the target must follow. That is what lets a failing script be shrunk.
package Test::Instar::RandomScript;

use v5.36;
use List::Util qw(pairmap);

# The types of a family go from narrow to wide, and narrowing fails rather than rounds. Each has the values that it
# adds to those of the one before.
my %FAMILIES = (
	integer => [ smallint => [qw(0 -7 32767)], integer => [70_000], bigint => ['-9007199254740993'] ],
	text => [ 'varchar(8)' => [ '', 'NULL', "\N{U+e9}\t\\\"" ], 'varchar(40)' => [ 'w' x 40 ],
		text => [ 'w' x 3000 ] ],
	decimal => [ 'numeric(6,2)' => [qw(0.10 -9999.99)], 'numeric(30,2)' => ['1234567890123456789012.01'] ],
	float => [ 'double precision' => [qw(0.1 -1e300 Infinity)] ],
	boolean => [ boolean => [qw(true false)] ],
	date => [ date => [qw(2024-02-29 infinity)] ],
	timestamp => [ 'timestamp with time zone' => [ '1999-12-31 23:59:59.999999-08', '2024-01-01 00:00+00' ] ],
	interval => [ interval => [ '1 mon -2 days', '00:00:00.5' ] ],
	bytes => [ bytea => [ '\x', '\x00ff' ] ],
	uuid => [ uuid => ['7d1c9a52-3e6b-4c08-9f47-b2a5d8e1c603'] ],
	json => [ jsonb => [ '{"a": [1, null]}', '[]' ] ],
	array => [ 'integer[]' => [ '{}', '{1,NULL}' ] ],
);

my (%FAMILY_OF, %TYPES_OF, %VALUES_OF);
for my $family (keys %FAMILIES) {
	my @values;
	for my $rung (pairmap { [ $a, $b ] } $FAMILIES{$family}->@*) {
		my ($type, $added) = @$rung;
		push @values, @$added;
		push $TYPES_OF{$family}->@*, $type;
		$FAMILY_OF{$type} = $family;
		$VALUES_OF{$type} = [@values];
	}
}

my %WEIGHTS = (insert => 10, update => 6, delete => 3, move => 2, add => 4, drop => 2, rename => 2, resize => 3,
	convert => 3, constrain => 2, rekey => 1, create => 1, rename_table => 1, truncate => 1, drop_table => 1,
	crash => 1);
my @KINDS = map { ($_) x $WEIGHTS{$_} } sort keys %WEIGHTS;

sub _pick (@choices) {
	return $choices[ rand @choices ];
}

sub family_of ($class, $type) {
	return $FAMILY_OF{$type};
}

# Returns the steps that come before the first copy, and those that come after it.
sub generate ($class, %option) {
	my $self = bless { %option, tables => [], serial => 0 }, $class;
	$self->{keeps_rows} = $self->{write_mode} ne 'upsert';
	srand $self->{seed};
	my @setup = ($self->_create, $self->_create, map { $self->_insert($_) } ($self->{tables}->@*) x 3);
	$self->{started} = 1;
	my @steps;
	while (@steps < $self->{length}) {
		my $method = '_' . _pick(@KINDS);
		push @steps, map { +{ %$_, joins_next => rand() < 0.4 } } $self->$method(_pick($self->{tables}->@*));
	}
	return (\@setup, \@steps);
}

sub _fresh ($self, $prefix) {
	return $prefix . ++$self->{serial};
}

sub _new_column ($self) {
	my $family = _pick(sort(keys %FAMILIES), qw(integer text decimal));
	return { name => $self->_fresh('c'), family => $family, type => _pick($TYPES_OF{$family}->@*) };
}

# Wide values are left out where they would rightly halt: a target that never widens, or one that must narrow a
# column in which it keeps rows that the source no longer has.
sub _literal ($self, $column) {
	my $only_narrow = $self->{evolution} eq 'none' || ($self->{evolution} eq 'mirror' && $self->{keeps_rows});
	my $type = $only_narrow ? $TYPES_OF{ $column->{family} }[0] : $column->{type};
	return q{'} . _pick($VALUES_OF{$type}->@*) . q{'};
}

sub _value ($self, $column) {
	return rand() < 0.15 ? 'NULL' : $self->_literal($column);
}

sub _step ($kind, $table, $sql, %detail) {
	return { kind => $kind, table => $table->{name}, sql => $sql, %detail };
}

sub _alter ($kind, $table, $action, %detail) {
	return _step($kind, $table, "ALTER TABLE $table->{name} $action", %detail);
}

# Takes a table out of play, unless it is the last.
sub _retire ($self, $table) {
	return 0 if $self->{tables}->@* == 1;
	$self->{tables} = [ grep { $_ != $table } $self->{tables}->@* ];
	return 1;
}

## no critic (ProhibitUnusedPrivateSubroutines) - generate() calls one of these for each kind of step

sub _create ($self, $ = undef) {
	my $table = { name => $self->_fresh('t'), columns => [ map { $self->_new_column } 1 .. 4 ], ids => [] };
	my $list = join ', ', map { "$_->{name} $_->{type}" } $table->{columns}->@*;
	push $self->{tables}->@*, $table if !$self->{started} || $self->{evolution} ne 'none';
	return _step('create', $table, "CREATE TABLE $table->{name} (id integer PRIMARY KEY, $list)");
}

sub _insert ($self, $table) {
	my $id = $self->_fresh('');
	my @given = grep { rand() < 0.8 } $table->{columns}->@*;
	my $names = join ', ', 'id', map { $_->{name} } @given;
	my $values = join ', ', $id, map { $self->_value($_) } @given;
	push $table->{ids}->@*, $id;
	return _step('insert', $table, "INSERT INTO $table->{name} ($names) VALUES ($values)", id => $id);
}

sub _update ($self, $table) {
	my $id = _pick($table->{ids}->@*) // return;
	my $column = _pick($table->{columns}->@*) // return;
	my $value = $self->_value($column);
	return _step('update', $table, "UPDATE $table->{name} SET $column->{name} = $value WHERE id = $id", id => $id);
}

sub _delete ($self, $table) {
	my $id = splice($table->{ids}->@*, rand $table->{ids}->@*, 1) // return;
	return _step('delete', $table, "DELETE FROM $table->{name} WHERE id = $id", id => $id);
}

sub _move ($self, $table) {
	return if $self->{keeps_rows};
	my $old_id = shift $table->{ids}->@* // return;
	my $id = $self->_fresh('');
	push $table->{ids}->@*, $id;
	return _step('update', $table, "UPDATE $table->{name} SET id = $id WHERE id = $old_id", id => $id,
		old_id => $old_id);
}

sub _add ($self, $table) {
	my $column = $self->_new_column;
	my $literal = $self->_literal($column);
	my $volatile = "DEFAULT CASE WHEN random() < 2 THEN ${literal}::$column->{type} END";
	my $default = _pick('', "DEFAULT $literal", "NOT NULL DEFAULT $literal", $volatile);
	push $table->{columns}->@*, $column;
	return _alter('add', $table, "ADD $column->{name} $column->{type} $default",
		column => $column->{name}, rewrites => $default eq $volatile);
}

sub _drop ($self, $table) {
	my $column = splice($table->{columns}->@*, rand $table->{columns}->@*, 1) // return;
	return _alter('drop', $table, "DROP $column->{name}", column => $column->{name});
}

sub _rename ($self, $table) {
	my $column = _pick($table->{columns}->@*) // return;
	my $old_name = $column->{name};
	$column->{name} = $self->_fresh('c');
	return _alter('rename', $table, "RENAME $old_name TO $column->{name}", column => $old_name,
		to => $column->{name});
}

sub _resize ($self, $table) {
	my $column = _pick(grep { !$_->{converted} } $table->{columns}->@*) // return;
	$column->{type} = _pick(grep { $_ ne $column->{type} } $TYPES_OF{ $column->{family} }->@*) // return;
	return _alter('retype', $table, "ALTER $column->{name} TYPE $column->{type}",
		column => $column->{name}, rewrites => 1);
}

# Once for each column, since the names that basic and archive make up for a second time are not specified. Under
# none the target's column stays an integer, so it goes on getting integers.
sub _convert ($self, $table) {
	my $frozen = $self->{evolution} eq 'none';
	my @candidates = grep { !$_->{converted} && (!$frozen || $_->{family} eq 'integer') } $table->{columns}->@*;
	my $column = _pick(@candidates) // return;
	my $name = $column->{name};
	my ($family, $type, $using) = $column->{family} eq 'text'
		? ('integer', 'integer', "length($name)")
		: ('text', 'text', "${name}::text");
	return if $family eq 'integer' && $self->{evolution} eq 'mirror' && $self->{keeps_rows};
	$column->{converted} = 1;
	$column->@{qw(family type)} = ($frozen ? 'integer' : $family, $type);
	return _alter('retype', $table, "ALTER $name DROP DEFAULT, ALTER $name TYPE $type USING $using",
		column => $name, rewrites => 1);
}

sub _constrain ($self, $table) {
	my $column = _pick($table->{columns}->@*) // return;
	my $name = $column->{name};
	my $default = $self->_literal($column);
	return _alter('constrain', $table, _pick("ALTER $name SET NOT NULL", "ALTER $name DROP NOT NULL",
		"ALTER $name SET DEFAULT $default", "ADD UNIQUE (id, $name)"));
}

# Only where the source itself is the model: other modes may fill old rows when the key changes.
sub _rekey ($self, $table) {
	return if $self->{evolution} ne 'mirror' || $self->{keeps_rows};
	$table->{key} //= "$table->{name}_pkey";
	$table->{keyless} = !$table->{keyless};
	my $action = $table->{keyless}
		? "DROP CONSTRAINT $table->{key}"
		: "ADD CONSTRAINT $table->{key} PRIMARY KEY (id)";
	return _alter('constrain', $table, $action);
}

sub _rename_table ($self, $table) {
	return if $self->{evolution} eq 'none' && !$self->_retire($table);
	my $name = $self->_fresh('t');
	my $step = _alter('rename_table', $table, "RENAME TO $name", to => $name);
	$table->{key} //= "$table->{name}_pkey";
	$table->{name} = $name;
	return $step;
}

sub _truncate ($self, $table) {
	$table->{ids} = [];
	return _step('truncate', $table, "TRUNCATE $table->{name}");
}

sub _drop_table ($self, $table) {
	return if !$self->_retire($table);
	return _step('drop_table', $table, "DROP TABLE $table->{name}");
}

sub _crash ($self, $) {
	return { kind => 'crash', sql => '-- kill -9 of the service' };
}

1;
