# Test::Instar::PostgresDatabase - one database of a throw-away PostgreSQL, as a source or a target
package Test::Instar::PostgresDatabase;

use v5.36;
use parent 'Test::Instar::ServedDatabase';
use Cpanel::JSON::XS ();
use DBI;

my $JSON = Cpanel::JSON::XS->new->allow_bignum;

# Values must be spelled alike everywhere, whatever a test has set for the database.
my $SESSION_SETTINGS = <<~'SQL';
	SET client_min_messages = error; SET client_encoding = 'UTF8'; SET search_path = public;
	SET timezone = 'UTC'; SET datestyle = 'ISO, MDY'; SET intervalstyle = postgres;
	SET extra_float_digits = 1; SET bytea_output = hex; SET statement_timeout = '120s'
	SQL

my $COLUMNS_QUERY = <<~'SQL';
	SELECT n.nspname AS schema, c.relname AS table, c.relkind = 'p' AS partitioned, a.attname AS name,
		format_type(a.atttypid, a.atttypmod) AS type, format_type(base.oid, -1) AS base_type,
		a.attnotnull AS not_null, coalesce(a.attnum = ANY (k.conkey), false) AS in_key,
		(SELECT string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum
			WHERE enumtypid IN (base.oid, base.typelem)) AS labels,
		(SELECT string_agg(f.attname || ' ' || format_type(f.atttypid, f.atttypmod), ',' ORDER BY f.attnum)
			FROM pg_attribute f
			WHERE f.attrelid = base.typrelid AND f.attnum > 0 AND NOT f.attisdropped) AS fields
	FROM pg_class c
	JOIN pg_namespace n ON n.oid = c.relnamespace
	LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
		AND NOT starts_with(a.attname, '_instar')
	LEFT JOIN pg_type t ON t.oid = a.atttypid
	LEFT JOIN pg_type base ON base.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
	LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
	WHERE c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND NOT c.relispartition
		AND n.nspname NOT IN ('pg_catalog', 'information_schema')
		AND NOT starts_with(n.nspname, '_instar') AND NOT starts_with(c.relname, '_instar')
	ORDER BY a.attnum
	SQL

sub url ($self, $password = $self->{server}->password) {
	return "postgresql://$self->{user}:$password\@127.0.0.1:" . $self->{server}->port . "/$self->{name}";
}

sub settings ($self) {
	return (plugin => 'postgres', url => $self->url);
}

sub handle ($self) {
	return $self->{handle} if $self->{handle} && $self->{handle}->ping;
	my $address = "dbi:Pg:host=127.0.0.1;dbname=$self->{name};port=" . $self->{server}->port;
	$self->{handle} = DBI->connect($address, $self->{user}, $self->{server}->password,
		{ RaiseError => 1, PrintError => 0, Warn => 0, pg_expand_array => 0, pg_placeholder_dollaronly => 1 });
	$self->{handle}->do($SESSION_SETTINGS);
	return $self->{handle};
}

sub name_for ($self, $table) {
	return $table->{in_default_schema} ? $table->{name} : "$table->{schema}.$table->{name}";
}

# The tables that a pipeline would replicate, by name_for().
sub tables ($self) {
	my %tables;
	for my $column ($self->handle->selectall_array($COLUMNS_QUERY, { Slice => {} })) {
		my %identity = (schema => $column->{schema}, name => $column->{table});
		$identity{in_default_schema} = $identity{schema} eq 'public';
		my $path = join '.', map { $self->quote_name($_) } @identity{qw(schema name)};
		my $table = $tables{ $self->name_for(\%identity) } //=
			{ %identity, from => $column->{partitioned} ? $path : "ONLY $path", columns => [] };
		push $table->{columns}->@*, $column if defined $column->{name};
	}
	return \%tables;
}

# Hashes by column name, with values as JSON would hold them.
sub portable_rows ($self, $table) {
	my @rows = $self->query("SELECT row_to_json(whole_row) FROM $table->{from} whole_row");
	return [ map { $JSON->decode($_->[0]) } @rows ];
}

# As portable_rows(), with each value as the server prints it.
sub text_rows ($self, $table) {
	my @names = map { $self->quote_name($_->{name}) } $table->{columns}->@*;
	my $list = join ', ', map { "${_}::text AS $_" } @names;
	return $self->handle->selectall_arrayref("SELECT $list FROM $table->{from}", { Slice => {} });
}

sub discard ($self) {
	delete $self->{handle};
	$self->{server}->drop_database($self->{name}) if $self->{server}->is_running;
	return;
}

1;
