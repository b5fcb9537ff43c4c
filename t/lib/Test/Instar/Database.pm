# Test::Instar::Database - what a test can ask of any SQL database
#
# A subclass gives engine(), handle(), tables(), portable_rows(), name_for(), settings() and discard().
package Test::Instar::Database;

use v5.36;
use Carp qw(croak);

sub label ($self) {
	return $self->{label};
}

sub quote_name ($self, $name) {
	return '"' . ($name =~ s/"/""/gr) . '"';
}

# A semicolon at the end of a line ends a statement, which commits by itself unless a transaction is open.
# Returns the number of rows that the last one touched.
sub run ($self, @scripts) {
	my $touched = 0;
	for my $statement (grep { /\S/ } map { split /;\n/ } @scripts) {
		$touched = eval { $self->handle->do($statement) } // croak "$self->{label}: $@in: $statement\n";
	}
	return $touched + 0;
}

sub query ($self, $query, @parameters) {
	return $self->handle->selectall_array($query, undef, @parameters);
}

sub value ($self, $query, @parameters) {
	my ($first) = $self->query($query, @parameters);
	return $first ? $first->[0] : undef;
}

# Each row as '1|tea|NULL', sorted.
sub rows ($self, $query) {
	my @rows = map { join '|', map { $_ // 'NULL' } @$_ } $self->query($query);
	return [ sort @rows ];
}

# Without instar's own columns.
sub column_names ($self, $table) {
	my $found = $self->tables->{$table} or return ["no table $table"];
	return [ map { $_->{name} } $found->{columns}->@* ];
}

# 0 while the table is missing.
sub row_count ($self, $table) {
	my $found = $self->tables->{$table} or return 0;
	return $self->value("SELECT count(*) FROM $found->{from}");
}

sub text_rows ($self, $table) {
	return $self->portable_rows($table);
}

sub accepts ($self, $statement) {
	return eval { $self->run($statement); 1 } // 0;
}

1;
