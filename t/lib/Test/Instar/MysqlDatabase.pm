# Test::Instar::MysqlDatabase - one database of a throw-away MariaDB or MySQL, as a source or a target
package Test::Instar::MysqlDatabase;

use v5.36;
use parent 'Test::Instar::ServedDatabase';
use DBI;

use Test::Instar::MysqlValues qw(family_of);

my $COLUMNS_QUERY = <<~'SQL';
	SELECT table_name AS `table`, column_name AS name, column_type AS type, data_type AS base_type,
		collation_name AS collation, is_nullable = 'NO' AS not_null
	FROM information_schema.columns WHERE table_schema = ? ORDER BY ordinal_position
	SQL

my $TABLES_QUERY = <<~'SQL';
	SELECT table_name FROM information_schema.tables
	WHERE table_schema = ? AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
	SQL

my $KEYS_QUERY = <<~'SQL';
	SELECT table_name, column_name FROM information_schema.statistics
	WHERE table_schema = ? AND index_name = 'PRIMARY'
	SQL

# The server prints a FLOAT with six digits, and pads a ZEROFILL.
my %PORTABLE_FORM = (
	bytes => 'concat(char(92 USING ascii), \'x\', lower(hex(%s)))',
	float => 'CAST(%s AS DOUBLE)',
	double => 'CAST(%s AS DOUBLE)',
	number => '%s + 0',
);

sub url ($self, $password = $self->{server}->password) {
	return "mysql://$self->{user}:$password\@127.0.0.1:" . $self->{server}->port . "/$self->{name}";
}

sub settings ($self) {
	return (plugin => 'mysql', url => $self->url);
}

sub handle ($self) {
	return $self->{handle} if $self->{handle} && $self->{handle}->ping;
	my $address = "dbi:MariaDB:host=127.0.0.1;database=$self->{name};port=" . $self->{server}->port;
	$self->{handle} = DBI->connect($address, $self->{user}, $self->{server}->password,
		{ RaiseError => 1, PrintError => 0, Warn => 0, mariadb_auto_reconnect => 0 });
	$self->{handle}->do(q{SET time_zone = '+00:00', lock_wait_timeout = 120});
	return $self->{handle};
}

sub disconnect ($self) {
	my $handle = delete $self->{handle} or return;
	$handle->disconnect;
	return;
}

sub quote_name ($self, $name) {
	return '`' . ($name =~ s/`/``/gr) . '`';
}

sub name_for ($self, $table) {
	return $table->{in_default_schema} ? $table->{name} : "$table->{schema}.$table->{name}";
}

# The tables of this database that a pipeline would replicate, by name.
sub tables ($self) {
	my $schema = $self->{name};
	my %tables;
	for my $name (grep { !/^_instar/ } map { $_->[0] } $self->query($TABLES_QUERY, $schema)) {
		my %identity = (schema => $schema, name => $name, in_default_schema => 1);
		$tables{$name} = { %identity, from => $self->quote_name($name), columns => [] };
	}
	my %in_key = map { join("\0", @$_) => 1 } $self->query($KEYS_QUERY, $schema);
	for my $column ($self->handle->selectall_array($COLUMNS_QUERY, { Slice => {} }, $schema)) {
		my $table = $tables{ $column->{table} } or next;
		$column->{in_key} = $in_key{"$column->{table}\0$column->{name}"} // 0;
		push $table->{ $column->{name} =~ /^_instar/ ? 'own_columns' : 'columns' }->@*, $column;
	}
	return \%tables;
}

sub _portable_expression ($self, $column) {
	my $name = $self->quote_name($column->{name});
	return "lpad(bin($name + 0), $1, '0')" if $column->{type} =~ /^bit\((\d+)\)/;
	my $form = $PORTABLE_FORM{ family_of($column) } // '%s';
	return sprintf "CONVERT($form USING utf8mb4)", $name;
}

# Hashes by column name, with values as text that loses nothing.
sub portable_rows ($self, $table) {
	my @columns = ($table->{columns}->@*, ($table->{own_columns} // [])->@*);
	my $list = join ', ', map { $self->_portable_expression($_) } @columns;
	my @rows;
	for my $row ($self->query("SELECT $list FROM $table->{from}")) {
		push @rows, { map { $columns[$_]{name} => $row->[$_] } keys @columns };
	}
	return \@rows;
}

sub discard ($self) {
	$self->disconnect;
	$self->{server}->drop_database($self->{name}) if $self->{server}->is_running;
	return;
}

1;
