# Test::Instar::RandomMysqlDdl - statements for MariaDB or MySQL, by rand(); the server refuses a good part of them
package Test::Instar::RandomMysqlDdl;

use v5.36;
use utf8;
use Exporter qw(import);

our @EXPORT_OK = qw(random_statement);

my @TABLES = qw(t u v);
my @COLUMNS = qw(a b c d e f g h);
my @CONSTRAINTS = qw(a b a_2 k1 k2 k3);

my @NUMBERS = (qw(0 1 -1 7 2.5 -2.5 0.004 -0.004 9.995 .5 127 1e2 TRUE 0x41), q{'007'}, q{'1.5'}, q{'-0'}, '(3)');
my @STRINGS = (
	q{''}, q{'a'}, q{'B'}, q{'a '}, q{' x  '}, q{'é'}, q{'it''s'}, q{'\\\\\\n'}, q{'a' 'b'},
	q{'12'}, q{N'ü'}, q{_latin1'z'}, q{x'4100'}, '0x62', q{b'1100001'}, '12', '1.50', q{('p')},
);
my @MOMENTS = (
	'0', q{'2020-02-29'}, q{'2020-1-2 3:04:05'}, q{'2020-01-02 03:04:05.678'}, q{'0000-00-00 00:00:00'},
	'20200102', 'CURRENT_TIMESTAMP', 'NOW(3)', 'CURRENT_TIMESTAMP(6)', q{TIMESTAMP '2001-01-01 01:01:01'},
);
my @TIMES = ('0', q{'1:02'}, q{'-100:02:03.5'}, q{'10:00:00.25'}, '123');
my @LABELS = (q{'a'}, q{'B'}, q{'b,a'}, q{''}, '1');
my @VALUES = (qw(NULL DEFAULT 1 2 -3 100.26), q{'a'}, q{'é '}, q{'b,a'}, q{'2021-03-04 05:06:07.89'});
my @ENCODINGS = (
	'CHARACTER SET latin1', 'CHARSET utf8', 'CHARSET utf8mb4', 'CHARSET utf8mb4 COLLATE utf8mb4_bin',
	'CHARACTER SET utf16', 'CHARACTER SET binary', 'COLLATE latin1_general_cs',
);

# Types with the defaults that they might take.
my @FAMILIES = (
	[ [ qw(INT INT INT TINYINT BOOL SMALLINT(3) BIGINT), 'INT UNSIGNED', 'MEDIUMINT ZEROFILL' ], \@NUMBERS ],
	[ [qw(INT INT BIGINT)], [qw(1 NULL)] ],
	[ [ qw(DEC NUMERIC(12) FLOAT FLOAT(30) REAL), 'DEC(5,2)', 'DEC(8,2)', 'FLOAT(6,2)' ], \@NUMBERS ],
	[ [qw(BIT BIT(9) BIT(64) YEAR)], [ qw(0 1 70 1999), q{b'101'}, q{'0'}, q{'2024'}, '0x0100' ] ],
	[ [ qw(CHAR CHAR(5) VARCHAR(3) VARCHAR(20) VARCHAR(900) TINYTEXT TEXT TEXT(100) LONG) ], \@STRINGS, 'encoded' ],
	[ [ qw(BINARY(4) BINARY(6) VARBINARY(9) BLOB BLOB(70000) NCHAR(4) JSON), 'VARCHAR(9) BINARY' ], \@STRINGS ],
	[ [qw(DATE DATETIME DATETIME(3) DATETIME(6) TIMESTAMP TIMESTAMP TIMESTAMP(3))], \@MOMENTS ],
	[ [qw(TIME TIME(1) TIME(6))], \@TIMES ],
	[ [ map { ("ENUM($_)", "SET($_)") } q{'a','b'}, q{'b','a ','é'}, q{'A','x','b'} ], \@LABELS, 'encoded' ],
);

my @SETTINGS = (
	(map { "sql_mode = $_" } q{''}, 'DEFAULT', 'DEFAULT', q{'ANSI'}, q{'NO_BACKSLASH_ESCAPES,STRICT_ALL_TABLES'}),
	(map { "time_zone = '$_'" } qw(+05:30 -08:00 SYSTEM)),
	(map { "explicit_defaults_for_timestamp = $_" } 0, 1),
);

sub _pick (@choices) {
	return $choices[ rand @choices ];
}

sub _maybe ($chance, @choices) {
	return rand() < $chance ? _pick(@choices) : ();
}

sub _definition ($name) {
	my ($types, $defaults, $encoded) = _pick(@FAMILIES)->@*;
	return "$name INT AS (length(`" . _pick(@COLUMNS) . '`)) ' . _pick(qw(VIRTUAL STORED)) if rand() < 0.03;
	return join ' ', $name, _pick(@$types), $encoded ? _maybe(0.3, @ENCODINGS) : (),
		_maybe(0.5, 'NOT NULL', 'NOT NULL', 'NULL'), _maybe(0.6, map { "DEFAULT $_" } @$defaults),
		_maybe(0.1, 'UNIQUE', 'INVISIBLE', q{COMMENT 'first, b'}, 'PRIMARY KEY');
}

sub _key_parts ($columns) {
	my @parts = map { join '', _pick(@$columns), _maybe(0.2, '(2)', '(5)', ' DESC') } 0 .. rand 2;
	return '(' . join(', ', @parts) . ')';
}

sub _constraint ($columns, $if_new) {
	my $name = _maybe(0.4, @CONSTRAINTS) // '';
	my $symbol = _maybe(0.3, 'CONSTRAINT', map { "CONSTRAINT $_" } @CONSTRAINTS) // '';
	my $actions = join ' ',
		map { _maybe(0.5, "ON $_ CASCADE", "ON $_ SET NULL", "ON $_ RESTRICT") } qw(DELETE UPDATE);
	my $reference = '(' . _pick(@$columns, 'r', 'r') . ') REFERENCES ' . _pick(@TABLES) . " (id) $actions";
	return _pick(
		"INDEX $if_new $name " . _key_parts($columns),
		"KEY $name " . _key_parts($columns),
		"$symbol UNIQUE $if_new $name " . _key_parts($columns),
		"$symbol PRIMARY KEY " . _key_parts($columns),
		("$symbol FOREIGN KEY $if_new $name $reference") x 2,
	);
}

sub _clause ($table, $mariadb) {
	my @columns = map { $_->{name} } $table->{columns}->@*;
	my ($if_new, $if_there) = $mariadb && rand() < 0.3 ? ('IF NOT EXISTS', 'IF EXISTS') : ('', '');
	my %is_taken = map { $_ => !$if_new && rand() < 0.9 } @columns;
	my $new = _pick(grep { !$is_taken{$_} } @COLUMNS) // 'z';
	my $old = _pick(@columns, $if_there ? @COLUMNS : ());
	my $place = _maybe(0.4, 'FIRST', map { "AFTER $_" } @columns) // '';
	my $index = _pick(map({ "`$_->{name}`" } $table->{notes}{indexes}->@*), 'k1');
	my $key = _pick(map({ $_->{name} } $table->{notes}{foreign_keys}->@*), 'k1');

	# CONVERT TO can make labels that are no text in any character set.
	my $has_labels = grep { $_->{type}{native} =~ /\A(?:enum|set)/ } $table->{columns}->@*;
	return _pick(
		("ADD $if_new " . _definition($new) . " $place") x 5,
		("MODIFY $if_there " . _definition($old) . " $place") x 3,
		("DROP COLUMN $if_there $old") x 3,
		('ADD ' . _constraint(\@columns, $if_new)) x 4,
		"CHANGE $if_there $old " . _definition($new) . " $place",
		"RENAME COLUMN $old TO $new",
		"ALTER $old " . _pick('DROP DEFAULT', 'SET DEFAULT 1', q{SET DEFAULT 'a'}),
		"DROP INDEX $if_there $index",
		_pick("DROP FOREIGN KEY $if_there $key", "DROP CONSTRAINT $key", "RENAME INDEX $index TO k2"),
		_pick('DEFAULT', $has_labels ? () : 'CONVERT TO') . ' ' . _pick(@ENCODINGS),
		_pick('ALGORITHM = COPY', 'FORCE', 'RENAME TO ' . _pick(@TABLES)),
	);
}

sub _creation ($name) {
	my @columns = @COLUMNS[ 0 .. rand 3 ];
	my @elements = ('id INT NOT NULL UNIQUE', 'r INT', map { _definition($_) } @columns);
	push @elements, map { _constraint(\@columns, '') } 1 .. rand 3;
	my @options = (_maybe(0.3, @ENCODINGS), _maybe(0.1, 'ENGINE = MyISAM'));
	return "CREATE TABLE $name (" . join(', ', @elements) . ") @options";
}

sub _insertion ($table) {
	my @columns = map { $_->{name} } grep { !$_->{generation} } $table->{notes}{columns}->@*;
	my $values = join ', ', map { _pick(@VALUES) } @columns;
	return "INSERT IGNORE INTO $table->{name} (" . join(', ', @columns) . ") VALUES ($values)";
}

# `@tables` are as Test::Instar::MysqlSchema has them.
sub random_statement ($mariadb, @tables) {
	my %is_taken = map { $_->{name} => 1 } @tables;
	my $free = _pick(grep { !$is_taken{$_} } @TABLES);
	return _creation($free) if $free && rand() < 1 - @tables / 2.2;

	my ($table, $other) = (_pick(@tables), _pick(@tables)->{name});
	my $name = $table->{name};
	my $chance = rand;
	return 'SET ' . _pick(@SETTINGS) if $chance < 0.05;
	return _insertion($table) if $chance < 0.2;
	return "ALTER TABLE $name " . join ', ', map { _clause($table, $mariadb) } 0 .. rand 2.4 if $chance < 0.95;
	return _pick(
		"DROP TABLE $name",
		"RENAME TABLE $name TO spare, $other TO $name, spare TO $other",
		'CREATE TABLE ' . ($free // "IF NOT EXISTS $other") . " LIKE $name",
	);
}

1;
