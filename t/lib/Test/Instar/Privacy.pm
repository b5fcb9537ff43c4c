# Test::Instar::Privacy - what the tests of `hash`, `where` and `omit` share
package Test::Instar::Privacy;

use v5.36;
use Digest::SHA qw(hmac_sha256_hex);
use Encode qw(encode_utf8);
use Exporter qw(import);
use Test::More;

our @EXPORT_OK = qw(hash_key hashed reload rules_for shows_nowhere replayed_rows);

sub hash_key () {
	return 'pepper-and-salt';
}

sub hashed ($text, $key = hash_key()) {
	return defined $text ? hmac_sha256_hex(encode_utf8($text), $key) : 'NULL';
}

# A target's settings, with these rules by table.
sub rules_for (%rules) {
	return (hash_key => hash_key(), map => \%rules);
}

sub reload ($shop) {
	$shop->service->write_config;
	return $shop->service->command('reload')->must_succeed;
}

# Rows and definitions, instar's own tables among them.
sub _contents ($target) {
	return $target->text if $target->can('text');
	my @queries;
	if ($target->engine eq 'sqlite') {
		my $tables = $target->rows(q{SELECT name FROM sqlite_master WHERE type = 'table'});
		@queries = ('SELECT sql FROM sqlite_master', map { qq{SELECT * FROM "$_"} } @$tables);
	} else {
		@queries = (q{SELECT schema_to_xml('public', true, false, '')}, 'SELECT enumlabel FROM pg_enum',
			'SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef',
			q{SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'});
	}
	return join "\n", map { $target->rows($_)->@* } @queries;
}

sub shows_nowhere ($targets, $pattern, $name) {
	local $Test::Builder::Level = $Test::Builder::Level + 1;
	is_deeply([ _contents($_) =~ /(.{0,60}$pattern.{0,20})/g ], [], "$name (" . $_->label . ')') for @$targets;
	return;
}

# What a consumer holds of a feed's table with the key "id", as rows() gives it.
sub replayed_rows ($feed, $table, @columns) {
	my %rows;
	for my $event (grep { $_->{metadata}{TableName} =~ /\.$table$/ } $feed->events) {
		my $operation = $event->{metadata}{OperationName};
		%rows = () if $operation eq 'Truncate';
		next if $event->{metadata}{OperationType} ne 'DML';
		delete $rows{ ($event->{before} // $event->{data})->{id} };
		$rows{ $event->{data}{id} } = $event->{data} if $operation ne 'DELETE';
	}
	return [ sort map { join '|', map { $_ // 'NULL' } $_->@{@columns} } values %rows ];
}

1;
