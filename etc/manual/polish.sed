# polish.sed - mend what reads badly in lowdown's manual pages; for sed -E -z

# Names of settings are not to be hyphenated.
s/(\n\.TH [^\n]*\n)/\1.nh\n.ad l\n/

# A definition is a tagged paragraph; lowdown moves up a line instead, which fails at the end of a page.
s/\.LP\n([^\n]*)\n\.if n \\\n\.sp -1v\n\.if t \\\n\.sp -0\.25v\n\.IP "" 5n\n/.TP\n\1\n/g

# A terminal has no other font for literals than bold.
s/\\fC/\\fB/g

# Examples are indented.
s/\n\.EX\n/\n.RS 4&/g
s/\n\.EE\n/&.RE\n/g
