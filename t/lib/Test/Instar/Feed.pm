# Test::Instar::Feed - a file of JSON events, as a target
package Test::Instar::Feed;

use v5.36;
use Cpanel::JSON::XS ();

use Test::Instar::Scratch qw(read_file);

my $JSON = Cpanel::JSON::XS->new->utf8->allow_bignum->canonical;

sub new ($class, $path, $label) {
	return bless { path => $path, label => $label }, $class;
}

sub label ($self) {
	return $self->{label};
}

sub settings ($self) {
	return (plugin => 'jsonl', path => $self->{path});
}

sub text ($self) {
	return read_file($self->{path});
}

sub line_count ($self) {
	return $self->text =~ tr/\n//;
}

# A last line that is still being written is left out.
sub events_in ($self, $text) {
	return map { $JSON->decode($_) } $text =~ /^(.*)\n/mg;
}

# The events whose metadata has these values.
sub events ($self, %metadata) {
	my @events = $self->events_in($self->text);
	for my $key (keys %metadata) {
		@events = grep { ($_->{metadata}{$key} // '') eq $metadata{$key} } @events;
	}
	return @events;
}

# Each event as 'INSERT 7' (the row's id), 'Truncate' or 'AddColumn'.
sub summary ($self, %metadata) {
	my @lines;
	for my $event ($self->events(%metadata)) {
		my $about = $event->{metadata};
		my $name = $about->{OperationSubName} // $about->{OperationName};
		push @lines, $about->{OperationType} eq 'DML' ? "$name $event->{data}{id}" : $name;
	}
	return \@lines;
}

# The rows that a consumer would hold after replaying the events of a source table whose shape did not change.
sub portable_rows ($self, $table) {
	my @key = map { $_->{name} } grep { $_->{in_key} } $table->{columns}->@*;
	my $identity = sub ($row) { $JSON->encode(@key ? [ $row->@{@key} ] : $row) };
	my %copies;
	for my $event ($self->events(TableName => "$table->{schema}.$table->{name}")) {
		my $operation = $event->{metadata}{OperationName};
		%copies = () if $operation eq 'Truncate';
		if ($operation =~ /^(?:UPDATE|DELETE)$/) {
			pop $copies{ $identity->($event->{before} // $event->{data}) }->@*;
		}
		if ($operation =~ /^(?:SELECT|INSERT|UPDATE)$/) {
			my $same = $copies{ $identity->($event->{data}) } //= [];
			@$same = (@key ? () : @$same, $event->{data});
		}
	}
	return [ map { @$_ } values %copies ];
}

sub discard ($self) {
	return;
}

1;
