# Test::Instar::MysqlCatalog - tables as lines of text, from information_schema or from the mysql plugin's schema
package Test::Instar::MysqlCatalog;

use v5.36;
use Exporter qw(import);

our @EXPORT_OK = qw(catalog_lines table_lines);

my %QUERIES = (
	tables => <<~'SQL',
		SELECT table_name, lower(engine), table_collation FROM information_schema.tables
		WHERE table_schema = ? AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')
		SQL
	columns => <<~'SQL',
		SELECT table_name, ordinal_position, column_name, CONVERT(column_type USING utf8mb4), collation_name,
			is_nullable = 'YES', extra, generation_expression
		FROM information_schema.columns WHERE table_schema = ?
		SQL
	key_parts => <<~'SQL',
		SELECT table_name, index_name, non_unique, index_type, column_name, sub_part, collation
		FROM information_schema.statistics WHERE table_schema = ? ORDER BY seq_in_index
		SQL
	references => <<~'SQL',
		SELECT table_name, constraint_name, column_name, referenced_table_name, referenced_column_name
		FROM information_schema.key_column_usage
		WHERE table_schema = ? AND referenced_table_name IS NOT NULL ORDER BY ordinal_position
		SQL
	actions => <<~'SQL',
		SELECT table_name, constraint_name, lower(delete_rule), lower(update_rule)
		FROM information_schema.referential_constraints WHERE constraint_schema = ?
		SQL
);

sub _column_line ($table, $place, $name, $type, $collation, $nullable, @traits) {
	return join ' ', "$table: column $place $name $type", grep({ defined && $_ ne 'binary' } $collation),
		$nullable ? 'NULL' : 'NOT NULL', @traits;
}

sub _server_column_line ($table, $place, $name, $type, $collation, $nullable, $extra, $formula) {
	my @traits = map { lc } $extra =~ /(VIRTUAL|STORED) GENERATED/, $extra =~ /(auto_increment)/;
	@traits = lc $formula if ($formula // '') =~ /\AROW (?:START|END)\z/;
	$type =~ s/\Ageomcollection/geometrycollection/;
	$type =~ s/(\\.)/$1 eq '\n' ? "\n" : $1/ge;
	return _column_line($table, $place, $name, $type, $collation, $nullable, @traits);
}

sub _server_index_lines ($rows, $row_ends) {
	my %parts;
	for my $row (@$rows) {
		my ($table, $name, $non_unique, $method, $column, $prefix, $order) = @$row;
		my $kind = $method =~ /FULLTEXT|SPATIAL/ ? lc $method : $non_unique ? 'plain' : 'unique';
		next if $kind eq 'unique' && $row_ends->{$table}{ $column // '' };
		my $part = $column // 'expression';
		$part .= "($prefix)" if $prefix && $kind ne 'spatial';
		$part .= ' DESC' if ($order // '') eq 'D';
		push $parts{"$table: index $name $kind"}->@*, $part;
	}
	return map { "$_ @{ $parts{$_} }" } keys %parts;
}

sub _server_reference_line ($references, $table, $name, @actions) {
	my @parts = grep { $_->[0] eq $table && $_->[1] eq $name } @$references;
	return join ' ', "$table: foreign key $name", (map { "$_->[2] -> $_->[3].\L$_->[4]" } @parts),
		map { /cascade|set null/ ? $_ : 'none' } @actions;
}

sub catalog_lines ($database) {
	my %rows = (tables => [ $database->query($QUERIES{tables}, $database->name) ]);
	my %row_ends = map { $_->[0] => { row_end => 1 } } $rows{tables}->@*;
	for my $query (qw(columns key_parts references actions)) {
		$rows{$query} = [ grep { $row_ends{ $_->[0] } } $database->query($QUERIES{$query}, $database->name) ];
	}
	$row_ends{ $_->[0] }{ $_->[2] } = ($_->[7] // '') eq 'ROW END' for $rows{columns}->@*;
	return (
		(map { "$_->[0]: table $_->[1] $_->[2]" } $rows{tables}->@*),
		(map { _server_column_line(@$_) } $rows{columns}->@*),
		_server_index_lines($rows{key_parts}, \%row_ends),
		(map { _server_reference_line($rows{references}, @$_) } $rows{actions}->@*),
	);
}

sub _own_column_line ($table, $place) {
	my ($column, $notes) = map { $_->{columns}[$place] } $table, $table->{notes};
	my ($type, $collation) = $column->{type}{native} =~ /\A(.*?)(?: CHARACTER SET \w+ COLLATE (\w+))?\z/s;
	my @traits = ($notes->{generation} // (), $notes->{auto_increment} ? 'auto_increment' : ());
	return _column_line($table->{name}, $place + 1, $column->{name}, $type, $collation, $column->{nullable},
		@traits);
}

sub _own_part ($part) {
	my $prefix = $part->{prefix} ? "($part->{prefix})" : '';
	return ($part->{column} // 'expression') . $prefix . ($part->{descending} ? ' DESC' : '');
}

sub _own_index_line ($table, $index) {
	my $kind = ($index->{kind} // 'plain') =~ s/primary/unique/r;
	return join ' ', "$table->{name}: index $index->{name} $kind", map { _own_part($_) } $index->{parts}->@*;
}

sub _own_reference_line ($table, $key) {
	my %names = map { $_->{id} => $_->{name} } $table->{columns}->@*;
	return join ' ', "$table->{name}: foreign key $key->{name}",
		(map { "$names{ $key->{columns}[$_] } -> $key->{parent_name}.\L$key->{parent_columns}[$_]" }
			keys $key->{columns}->@*),
		map { $_ // 'none' } $key->@{qw(on_delete on_update)};
}

sub table_lines ($table) {
	my $notes = $table->{notes};
	return (
		"$table->{name}: table $notes->{engine} $notes->{collation}",
		(map { _own_column_line($table, $_) } keys $table->{columns}->@*),
		(map { _own_index_line($table, $_) } $notes->{indexes}->@*),
		(map { _own_reference_line($table, $_) } $notes->{foreign_keys}->@*),
	);
}

1;
