#compdef instar
# zsh completion for instar. The binary knows the words.

local output
local -a line offers

line=("${(@Q)words[1,CURRENT-1]}")
compset -P '--[^=]#=' && line+=("${IPREFIX%=}")
line=("${(@)line/#\~\//$HOME/}")

if output=$("$line[1]" complete "${(@)line[2,-1]}" "$PREFIX" 2>/dev/null); then
	offers=(${${(f)output}/$'\t'/:})
	_describe 'instar' offers
else
	_files
fi
