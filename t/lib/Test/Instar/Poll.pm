# Test::Instar::Poll - wait for a condition, with a deadline
package Test::Instar::Poll;

use v5.36;
use Carp qw(croak);
use Exporter qw(import);
use List::Util qw(min);
use Time::HiRes qw(CLOCK_MONOTONIC clock_gettime sleep);

our @EXPORT_OK = qw(deadline_seconds holds_soon poll_until);

my $FIRST_PAUSE = 0.002;
my $LONGEST_PAUSE = 0.05;

sub deadline_seconds () {
	return $ENV{TEST_DEADLINE} // 60;
}

# The condition's first true value, or 0 at the deadline.
sub holds_soon ($condition, $seconds = deadline_seconds()) {
	my $deadline = clock_gettime(CLOCK_MONOTONIC) + $seconds;
	my $pause = $FIRST_PAUSE;
	while (clock_gettime(CLOCK_MONOTONIC) < $deadline) {
		my $result = $condition->();
		return $result if $result;
		sleep $pause;
		$pause = min($pause * 1.3, $LONGEST_PAUSE);
	}
	return 0;
}

sub poll_until ($what, $condition, $seconds = deadline_seconds()) {
	return holds_soon($condition, $seconds) || croak "waited $seconds s in vain until $what";
}

1;
