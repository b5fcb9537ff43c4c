# shellcheck shell=bash
# bash completion for instar. The binary knows the words.

_instar() {
	local word words=() offers

	# bash has split --option=value at the equals sign, and has not expanded the tilde.
	for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
		[[ $word == = ]] || words+=("${word/#\~\//$HOME/}")
	done
	[[ ${COMP_WORDS[COMP_CWORD]} != = ]] || words+=('')

	COMPREPLY=()
	if ! offers=$("${words[0]}" complete "${words[@]:1}" 2>/dev/null); then
		compopt -o default 2>/dev/null
	elif [[ $offers ]]; then
		mapfile -t COMPREPLY < <(cut -f1 <<<"$offers")
	fi
}

complete -F _instar instar
