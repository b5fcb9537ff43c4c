# Test::Instar::Bank - traffic in which a lost or a doubled change shows, on any source
#
# The ledger has no key, so no later change can mend it, and its numbers give a feed's order.
package Test::Instar::Bank;

use v5.36;
use List::Util qw(all);

use Test::Instar::Compare qw(differences);

my $ACCOUNTS = 10;

sub new ($class, $source) {
	$source->run(
		'CREATE TABLE accounts (id integer PRIMARY KEY, balance integer)',
		'CREATE TABLE ledger (id integer, memo text)',
		'INSERT INTO accounts VALUES ' . join(', ', map { "($_, 0)" } 0 .. $ACCOUNTS - 1));
	return bless { source => $source, entries => 0 }, $class;
}

# One transaction, with two entries whose memos have so many bytes. The statements run between the two.
sub transfer ($self, $bytes = 10, @statements) {
	my ($debit, $credit) = map { ++$self->{entries} } 1, 2;
	$self->{source}->run(
		'BEGIN',
		"UPDATE accounts SET balance = balance - $debit WHERE id = $debit % $ACCOUNTS",
		"INSERT INTO ledger VALUES ($debit, repeat('d', $bytes))",
		@statements,
		"INSERT INTO ledger VALUES ($credit, repeat('c', $bytes))",
		"UPDATE accounts SET balance = balance + $debit WHERE id = $credit % $ACCOUNTS",
		'COMMIT');
	return;
}

sub entries ($self) {
	return $self->{entries};
}

# Only what is new in the feed is parsed, but all of it must still be there.
sub _feed_faults ($self, $feed) {
	my $read = $self->{feeds}{ $feed->label } //= { text => '', entries => 0 };
	my $text = $feed->text;
	return 'what it held earlier has changed' if rindex($text, $read->{text}, 0) != 0;
	return 'it ends in the middle of a line' if $text !~ /(?:\A|\n)\z/;
	my @ids = map { $_->{data}{id} }
		grep { $_->{metadata}{OperationName} eq 'INSERT' && $_->{metadata}{TableName} =~ /[.]ledger$/ }
		$feed->events_in(substr $text, length $read->{text});
	$read->{text} = $text;
	my $is_in_order = all { $_ == ++$read->{entries} } @ids;
	return if $is_in_order && $read->{entries} == $self->{entries};
	return "it has the new entries (@ids) of $self->{entries}";
}

# After a resync, whose copy stands for the entries that a feed has missed.
sub skip_feeds ($self, $targets) {
	$self->{feeds}{ $_->label } = { text => $_->text, entries => $self->{entries} }
		for grep { $_->isa('Test::Instar::Feed') } @$targets;
	return;
}

# One line for each thing that is wrong in a target that has caught up.
sub faults ($self, $targets) {
	my @faults;
	for my $target (@$targets) {
		my $is_feed = $target->isa('Test::Instar::Feed');
		push @faults, map { $target->label . ": $_" }
			$is_feed ? $self->_feed_faults($target) : differences($self->{source}, $target);
	}
	return \@faults;
}

1;
